/** What an operator sees: metrics, the UI and the history server. */
package io.railyard.it.monitoring;
