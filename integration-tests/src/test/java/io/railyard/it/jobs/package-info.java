/** Jobs on healthy clusters: their answers, settings, security and use of memory. */
package io.railyard.it.jobs;
