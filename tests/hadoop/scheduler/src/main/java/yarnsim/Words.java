package yarnsim;

import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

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
    Resource size = Resource.newInstance(Long.parseLong(parts[0]), Integer.parseInt(parts[1]));
    for (int type = 2; type < parts.length; type++) {
      size.setResourceValue(ResourceUtils.getResourceTypesArray()[type].getName(), Long.parseLong(parts[type]));
    }
    return size;
  }

  static String of(ApplicationAttemptId id) {
    return id.getApplicationId().getId() + "." + id.getAttemptId();
  }

  static String of(ContainerId id) {
    return of(id.getApplicationAttemptId()) + "." + id.getContainerId();
  }

  static String of(Resource size) {
    StringBuilder custom = new StringBuilder();
    for (int type = size.getResources().length - 1; type >= 2; type--) {
      long amount = Math.min(size.getResourceInformation(type).getValue(), Integer.MAX_VALUE);
      custom.insert(0, amount == 0 && custom.isEmpty() ? "" : "," + amount);
    }
    return size.getMemorySize() + "," + size.getVirtualCores() + custom;
  }
}
