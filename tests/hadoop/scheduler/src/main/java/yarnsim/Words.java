package yarnsim;

import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Resource;

/** How scripts spell ids and sizes. A dash stands for nothing. */
final class Words {
  static String optional(String word) {
    return word.equals("-") ? null : word;
  }

  static NodeId node(String host) {
    return NodeId.newInstance(host, 8041);
  }

  static ApplicationId app(String word) {
    return ApplicationId.newInstance(ScriptClock.START, Integer.parseInt(word));
  }

  static ApplicationAttemptId attempt(String word) {
    int dot = word.indexOf('.');
    return ApplicationAttemptId.newInstance(app(word.substring(0, dot)), Integer.parseInt(word.substring(dot + 1)));
  }

  static ContainerId container(String word) {
    int dot = word.lastIndexOf('.');
    return ContainerId.newContainerId(attempt(word.substring(0, dot)), Long.parseLong(word.substring(dot + 1)));
  }

  static Resource size(String word) {
    String[] parts = word.split(",");
    return Resource.newInstance(Long.parseLong(parts[0]), Integer.parseInt(parts[1]));
  }

  static String of(ApplicationAttemptId id) {
    return id.getApplicationId().getId() + "." + id.getAttemptId();
  }

  static String of(ContainerId id) {
    return of(id.getApplicationAttemptId()) + "." + id.getContainerId();
  }

  static String of(Resource size) {
    return size.getMemorySize() + "," + size.getVirtualCores();
  }
}
