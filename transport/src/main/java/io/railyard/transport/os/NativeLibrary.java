package io.railyard.transport.os;

import com.kenai.jffi.Library;
import java.io.IOException;

/** A shared library of the host. */
public final class NativeLibrary {
  private final String name;
  private final Library library;

  private NativeLibrary(String name, Library library) {
    this.name = name;
    this.library = library;
  }

  public static NativeLibrary open(String name) throws IOException {
    try {
      Library library = Library.getCachedInstance(name, Library.LAZY | Library.LOCAL);
      if (library == null) {
        throw new IOException("cannot load " + name + ": " + Library.getLastError());
      }
      return new NativeLibrary(name, library);
    } catch (LinkageError e) {
      throw new IOException("cannot load jffi's native part, which " + name + " needs: " + e, e);
    }
  }

  public NativeFunction function(String symbol) throws IOException {
    long address = library.getSymbolAddress(symbol);
    if (address == 0) {
      throw new IOException(name + " is too old: it lacks " + symbol);
    }
    return new NativeFunction(address);
  }
}
