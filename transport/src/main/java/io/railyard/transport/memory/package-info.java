/**
 * Memory that peers can read: regions, the arena with its budgets, the registration cache and
 * packed remote keys. It knows lanes only as {@link io.railyard.transport.memory.MemoryDomain}s.
 */
@NullMarked
package io.railyard.transport.memory;

import org.jspecify.annotations.NullMarked;
