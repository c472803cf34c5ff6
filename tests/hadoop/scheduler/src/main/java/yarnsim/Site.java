package yarnsim;

import java.io.InputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.net.CachedDNSToSwitchMapping;
import org.apache.hadoop.security.GroupMappingServiceProvider;
import org.apache.hadoop.yarn.conf.ConfigurationProvider;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairSchedulerConfiguration;

/** Turns a script's files into the ResourceManager's configuration, cut off from the outside world. */
public final class Site {
  static final Map<String, String> RACKS = new HashMap<>();
  static final Map<String, List<String>> GROUPS = new HashMap<>();

  /** The keys of the last script's files that Hadoop did not get to see. */
  static final Set<String> HIDDEN = new TreeSet<>();

  /** The keys of services that would otherwise reach for Kerberos, ZooKeeper, HDFS or a script. */
  private static final Pattern SERVICES = Pattern.compile("(yarn|hadoop|fs|dfs|net|ha|ipc|io)\\..*");

  private static final Pattern SCHEDULING =
      Pattern.compile(
          "yarn\\.(scheduler\\.(?!configuration)|acl\\.|admin\\.|cluster\\.|resource-types|node-labels\\.enabled"
              + "|(am|nm)\\.liveness|resourcemanager\\.(scheduler\\.(class|monitor)|monitor\\.|am[.-]|nodemanagers\\."
              + "|node-labels\\.am\\.|application-timeouts\\.|max-completed)).*");

  private static final Configuration DEFAULTS = new YarnConfiguration();

  /** To be called before any script's folder is on the class path. */
  static void readDefaults() {
    DEFAULTS.size();
  }

  /** Reads the folder that the loader serves, as Hadoop reads its configuration folder. */
  static Configuration read(ClassLoader folder, Map<String, String> overrides) {
    Configuration conf = new Configuration(DEFAULTS);
    conf.setClassLoader(folder);
    for (String name : List.of("core-site.xml", "yarn-site.xml")) {
      if (folder.getResource(name) != null) {
        conf.addResource(folder.getResource(name));
      }
    }
    HIDDEN.clear();
    conf.iterator()
        .forEachRemaining(
            setting -> {
              String key = setting.getKey();
              String standard = DEFAULTS.getRaw(key);
              if (setting.getValue().equals(standard) || !isForService(key)) {
                return;
              }
              HIDDEN.add(key);
              if (standard == null) {
                conf.unset(key);
              } else {
                conf.set(key, standard);
              }
            });
    conf.set(YarnConfiguration.RM_HOSTNAME, "127.0.0.1");
    conf.set(YarnConfiguration.RM_CONFIGURATION_PROVIDER_CLASS, SchedulerFileOnly.class.getName());
    conf.set("net.topology.node.switch.mapping.impl", Racks.class.getName());
    conf.set("hadoop.security.group.mapping", Groups.class.getName());
    conf.setInt(YarnConfiguration.RM_NODE_IP_CACHE_EXPIRY_INTERVAL_SECS, 1);
    // As in a ResourceManager that started long ago, the largest node limits the largest container.
    conf.setLong(YarnConfiguration.RM_WORK_PRESERVING_RECOVERY_SCHEDULING_WAIT_MS, -1);
    // Wherever the cluster keeps its allocation file, here it is read from the folder.
    String allocations = conf.getTrimmed(FairSchedulerConfiguration.ALLOCATION_FILE, "fair-scheduler.xml");
    conf.set(FairSchedulerConfiguration.ALLOCATION_FILE, allocations.substring(allocations.lastIndexOf('/') + 1));
    overrides.forEach(conf::set);
    HIDDEN.removeAll(overrides.keySet());
    return conf;
  }

  private static boolean isForService(String key) {
    return SERVICES.matcher(key).matches() && !SCHEDULING.matcher(key).matches();
  }

  /** Keeps the ResourceManager from reading the site files a second time, unfiltered. */
  public static final class SchedulerFileOnly extends ConfigurationProvider {
    @Override
    public InputStream getConfigurationInputStream(Configuration conf, String name) {
      return name.equals(YarnConfiguration.CS_CONFIGURATION_FILE) ? conf.getConfResourceAsInputStream(name) : null;
    }

    @Override
    public void initInternal(Configuration conf) {}

    @Override
    public void closeInternal() {}
  }

  /** Hadoop adds no cache to a mapping of this class, so each script has its own racks. */
  public static final class Racks extends CachedDNSToSwitchMapping {
    public Racks() {
      super(null);
    }

    @Override
    public List<String> resolve(List<String> hosts) {
      return hosts.stream().map(RACKS::get).toList();
    }
  }

  public static final class Groups implements GroupMappingServiceProvider {
    @Override
    public List<String> getGroups(String user) {
      return GROUPS.getOrDefault(user, List.of());
    }

    @Override
    public void cacheGroupsRefresh() {}

    @Override
    public void cacheGroupsAdd(List<String> groups) {}
  }
}
