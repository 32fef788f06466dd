/** Jobs that have a backup, and the stores that hold it. */
package io.railyard.it.backup;
