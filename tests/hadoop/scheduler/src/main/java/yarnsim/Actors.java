package yarnsim;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerId;

/**
 * The NodeManagers and ApplicationMasters of a script.
 *
 * <p>A script is written before anyone knows which containers it will get, so it gives cues such as "a fifth of this
 * node's containers exit". The actors turn each cue into steps that name the containers.
 */
final class Actors {
  private static final int[] TASK_EXITS = {0, 0, 0, 0, 0, 1, ContainerExitStatus.KILLED_BY_APPMASTER};

  private static final class Process {
    boolean master;
    boolean started;
    boolean reported;
    Integer exit;
  }

  private static final class Master {
    final ApplicationAttemptId attempt;
    /** Null for an unmanaged master. */
    final Process process;
    final Set<ContainerId> held = new LinkedHashSet<>();
    boolean registered;

    Master(ApplicationAttemptId attempt, Process process) {
      this.attempt = attempt;
      this.process = process;
    }
  }

  private final Map<String, Map<ContainerId, Process>> nodes = new HashMap<>();
  private final Map<ApplicationId, Master> masters = new HashMap<>();
  private final Random random;

  Actors(long seed) {
    random = new Random(seed);
  }

  /** The steps that a line of a script stands for. A cue for a master that is not running stands for none. */
  List<String> steps(String line) {
    String[] words = line.split(" ", 4);
    return switch (words[0]) {
      case "node-beats" -> List.of(heartbeat(words[1], Integer.parseInt(words[2]), Integer.parseInt(words[3])));
      case "master-calls", "master-finishes", "master-crashes" -> {
        Master master = masters.get(Words.app(words[1]));
        yield master == null ? List.of() : act(master, words);
      }
      default -> List.of(line);
    };
  }

  private String heartbeat(String host, int startPercent, int exitPercent) {
    StringBuilder step = new StringBuilder("heartbeat ").append(host);
    for (var entries = on(host).entrySet().iterator(); entries.hasNext(); ) {
      var entry = entries.next();
      Process process = entry.getValue();
      process.started = process.started || chance(startPercent);
      if (process.started && !process.master && process.exit == null && chance(exitPercent)) {
        process.exit = TASK_EXITS[random.nextInt(TASK_EXITS.length)];
      }
      if (process.exit != null) {
        step.append(' ').append(Words.of(entry.getKey())).append(':').append(process.exit);
        entries.remove();
      } else if (process.started && !process.reported) {
        step.append(' ').append(Words.of(entry.getKey()));
        process.reported = true;
      }
    }
    return step.toString();
  }

  private List<String> act(Master master, String[] cue) {
    List<String> steps = new ArrayList<>();
    String attempt = Words.of(master.attempt);
    if (cue[0].equals("master-crashes")) {
      if (master.process != null) {
        exit(master, Integer.parseInt(cue[2]));
      }
      return steps;
    }
    if (!master.registered) {
      master.registered = true;
      steps.add("register " + attempt);
    }
    if (cue[0].equals("master-finishes")) {
      steps.add("finish " + attempt);
      exit(master, ContainerExitStatus.SUCCESS);
      return steps;
    }
    StringBuilder call = new StringBuilder("allocate ").append(attempt).append(cue.length > 3 ? " " + cue[3] : "");
    int releasePercent = Integer.parseInt(cue[2]);
    for (var held = master.held.iterator(); held.hasNext() && releasePercent > 0; ) {
      ContainerId id = held.next();
      if (chance(releasePercent)) {
        call.append(" release:").append(Words.of(id));
        held.remove();
      }
    }
    steps.add(call.toString());
    return steps;
  }

  private void exit(Master master, int status) {
    masters.remove(master.attempt.getApplicationId());
    if (master.process != null && master.process.exit == null) {
      master.process.exit = status;
    }
  }

  void startMaster(Container container) {
    Process process = new Process();
    process.master = true;
    process.started = true;
    on(container.getNodeId().getHost()).put(container.getId(), process);
    ApplicationAttemptId attempt = container.getId().getApplicationAttemptId();
    masters.put(attempt.getApplicationId(), new Master(attempt, process));
  }

  void startUnmanagedMaster(ApplicationAttemptId attempt) {
    masters.put(attempt.getApplicationId(), new Master(attempt, null));
  }

  void attemptEnded(ApplicationAttemptId attempt) {
    Master master = masters.get(attempt.getApplicationId());
    if (master != null && master.attempt.equals(attempt)) {
      masters.remove(attempt.getApplicationId());
    }
  }

  void applicationEnded(ApplicationId app) {
    masters.remove(app);
  }

  void answered(ApplicationAttemptId attempt, AllocateResponse response) {
    Master master = masters.get(attempt.getApplicationId());
    for (Container container : response.getAllocatedContainers()) {
      master.held.add(container.getId());
      on(container.getNodeId().getHost()).put(container.getId(), new Process());
    }
    response.getCompletedContainersStatuses().forEach(status -> master.held.remove(status.getContainerId()));
  }

  /** A container that was never started is forgotten; a running one is reported at the next heartbeat. */
  void stop(String host, ContainerId id, int status) {
    Process process = on(host).get(id);
    if (process != null && !process.started) {
      on(host).remove(id);
    } else if (process != null && process.exit == null) {
      process.exit = status;
    }
  }

  void nodeLost(String host) {
    nodes.remove(host);
  }

  private Map<ContainerId, Process> on(String host) {
    return nodes.computeIfAbsent(host, unused -> new LinkedHashMap<>());
  }

  private boolean chance(int percent) {
    return random.nextInt(100) < percent;
  }
}
