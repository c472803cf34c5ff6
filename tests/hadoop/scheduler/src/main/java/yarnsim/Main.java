package yarnsim;

/** Reads scripts on standard input and writes Hadoop's transcripts to standard output. */
public final class Main {
  public static void main(String[] args) throws Exception {
    ClassLoader loader = new TamingLoader(!Boolean.getBoolean("hash.order"));
    Thread.currentThread().setContextClassLoader(loader);
    loader.loadClass("yarnsim.Player").getMethod("playAll").invoke(null);
    // Hadoop's metrics leave threads behind.
    System.exit(0);
  }
}
