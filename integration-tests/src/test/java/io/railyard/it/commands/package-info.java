/** The jar without a cluster: its contents, its commands and the examples. */
package io.railyard.it.commands;
