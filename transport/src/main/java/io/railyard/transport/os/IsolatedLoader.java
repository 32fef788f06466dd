package io.railyard.transport.os;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Loads jffi, JUCX and JCuda apart from the program that Railyard runs in, which may have other
 * versions of them. JNI binds these libraries by name, so they cannot be relocated. The jar keeps
 * them in a folder that no other class loader searches.
 *
 * <p>This loader also defines the Railyard classes that call the libraries, the {@link #CALLERS}.
 * Other code reaches a caller only through {@link #create} and an interface, and a caller can use
 * only public members of other classes.
 */
public final class IsolatedLoader extends ClassLoader {
  /** The names of Railyard's classes that may call the libraries. */
  public static final Pattern CALLERS =
      Pattern.compile(
          "io\\.railyard\\.(gpu\\..*|transport\\.(os\\.Jffi|lane\\.ucx\\.Ucx(Lane|Link|Loop|Rail))(\\$.*)?)");

  private static final Pattern LIBRARIES =
      Pattern.compile("(com\\.kenai\\.jffi|org\\.openucx|jcuda)\\..*");
  private static final String FOLDER = "META-INF/isolated/";
  private static final ClassLoader RAILYARD = IsolatedLoader.class.getClassLoader();

  /**
   * Nothing is isolated if the folder is missing. A program that depends on the Maven modules
   * instead of the jar chooses the libraries' versions itself.
   */
  private static final ClassLoader INSTANCE =
      RAILYARD.getResource(FOLDER + "com/kenai/jffi/Invoker.class") == null
          ? RAILYARD
          : new IsolatedLoader();

  private IsolatedLoader() {
    super("railyard-isolated", RAILYARD);
  }

  public static ClassLoader get() {
    return INSTANCE;
  }

  /** Calls the public constructor, without arguments, of one of the {@link #CALLERS}. */
  public static <T> T create(Class<T> type, String className) {
    try {
      return INSTANCE.loadClass(className).asSubclass(type).getConstructor().newInstance();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot load " + className, e);
    }
  }

  @Override
  protected synchronized Class<?> loadClass(String name, boolean resolve)
      throws ClassNotFoundException {
    boolean library = LIBRARIES.matcher(name).matches();
    if (!library && !CALLERS.matcher(name).matches()) {
      return super.loadClass(name, resolve);
    }
    Class<?> loaded = findLoadedClass(name);
    return loaded != null
        ? loaded
        : define(name, (library ? FOLDER : "") + name.replace('.', '/') + ".class");
  }

  private Class<?> define(String name, String path) throws ClassNotFoundException {
    try (InputStream in = RAILYARD.getResourceAsStream(path)) {
      if (in == null) {
        throw new ClassNotFoundException(name);
      }
      byte[] code = in.readAllBytes();
      return defineClass(name, code, 0, code.length, getClass().getProtectionDomain());
    } catch (IOException e) {
      throw new ClassNotFoundException(name, e);
    }
  }

  /** The libraries find their native parts as resources. */
  @Override
  public @Nullable URL getResource(String name) {
    URL own = RAILYARD.getResource(FOLDER + name);
    return own != null ? own : super.getResource(name);
  }
}
