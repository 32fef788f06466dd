/** Jobs whose executors, networks, files or tasks fail. */
package io.railyard.it.faults;
