/** Other releases of Spark, a real distribution, containers and Kubernetes. */
package io.railyard.it.platforms;
