/** The clusters, jobs and assertions that the integration tests share. */
package io.railyard.it.support;
