package yarnsim;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/**
 * Loads Hadoop's published classes and takes the chance out of them, leaving their logic alone.
 *
 * <p>Reads of the wall clock and timers go to {@link ScriptClock}. Hash tables, whose order Java
 * leaves open, become tables of a stated order.
 */
final class TamingLoader extends URLClassLoader {
  private static final String RM = "org.apache.hadoop.yarn.server.resourcemanager.";
  private static final Set<String> CLOCKS =
      Set.of("org.apache.hadoop.yarn.util.SystemClock", "org.apache.hadoop.yarn.util.MonotonicClock");
  private static final Set<String> CLOCK_READS =
      Set.of(
          "java/lang/System.currentTimeMillis",
          "org/apache/hadoop/util/Time.now",
          "org/apache/hadoop/util/Time.monotonicNow");

  /** The classes that iterate over a concurrent table to decide something. */
  private static final Set<String> IN_KEY_ORDER =
      Set.of(
          RM + "scheduler.AppSchedulingInfo",
          RM + "scheduler.SchedulerApplicationAttempt",
          RM + "scheduler.capacity.UsersManager",
          RM + "scheduler.placement.LocalityAppPlacementAllocator");

  /** Its table of partitions has the unnamed one first in every JVM, since that name hashes to 0, and this matters. */
  private static final String PARTITIONS_BY_NAME = RM + "monitor.capacity.CapacitySchedulerPreemptionUtils";

  private final boolean pinOrder;

  TamingLoader(boolean pinOrder) throws MalformedURLException {
    super(new URL[0], getPlatformClassLoader());
    this.pinOrder = pinOrder;
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
      addURL(Path.of(entry).toUri().toURL());
    }
  }

  @Override
  protected Class<?> findClass(String name) throws ClassNotFoundException {
    if (!name.startsWith(RM) && !CLOCKS.contains(name) && !name.equals("org.apache.hadoop.util.Sets")) {
      return super.findClass(name);
    }
    try (InputStream original = getResourceAsStream(name.replace('.', '/') + ".class")) {
      ClassWriter writer = new ClassWriter(0);
      new ClassReader(original).accept(new Substitution(writer, standIns(name)), 0);
      byte[] code = writer.toByteArray();
      return defineClass(name, code, 0, code.length);
    } catch (IOException problem) {
      throw new ClassNotFoundException(name, problem);
    }
  }

  /** What the named class constructs in place of what. */
  private Map<String, String> standIns(String name) {
    Map<String, String> standIns = new HashMap<>();
    standIns.put("java/util/Timer", "yarnsim/ScriptTimer");
    if (name.equals(RM + "scheduler.capacity.CapacityScheduler")) {
      standIns.put("java/util/Random", "yarnsim/ScriptRandom");
    }
    if (pinOrder) {
      standIns.put("java/util/HashMap", "java/util/LinkedHashMap");
      standIns.put("java/util/HashSet", "java/util/LinkedHashSet");
      if (name.equals(PARTITIONS_BY_NAME)) {
        standIns.put("java/util/HashMap", "java/util/TreeMap");
      }
      if (IN_KEY_ORDER.contains(name)) {
        standIns.put("java/util/concurrent/ConcurrentHashMap", "java/util/concurrent/ConcurrentSkipListMap");
      }
    }
    return standIns;
  }

  private static final class Substitution extends ClassVisitor {
    private final Map<String, String> standIns;

    Substitution(ClassVisitor next, Map<String, String> standIns) {
      super(Opcodes.ASM9, next);
      this.standIns = standIns;
    }

    @Override
    public MethodVisitor visitMethod(int access, String name, String type, String generic, String[] thrown) {
      return new MethodVisitor(api, super.visitMethod(access, name, type, generic, thrown)) {
        @Override
        public void visitTypeInsn(int opcode, String owner) {
          super.visitTypeInsn(opcode, opcode == Opcodes.NEW ? standIns.getOrDefault(owner, owner) : owner);
        }

        @Override
        public void visitMethodInsn(int opcode, String owner, String method, String type, boolean isInterface) {
          if (CLOCK_READS.contains(owner + "." + method)) {
            super.visitMethodInsn(opcode, "yarnsim/ScriptClock", "now", type, false);
          } else {
            String target = method.equals("<init>") ? standIns.getOrDefault(owner, owner) : owner;
            super.visitMethodInsn(opcode, target, method, type, isInterface);
          }
        }
      };
    }
  }
}
