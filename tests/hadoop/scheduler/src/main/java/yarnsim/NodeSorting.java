package yarnsim;

import static org.apache.commons.lang3.reflect.FieldUtils.readField;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.placement.MultiNodePolicySpec;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.placement.MultiNodeSorter;

/** Runs the sorters of multi-node placement on the script's clock, in place of their threads. */
final class NodeSorting {
  private final List<MultiNodeSorter<?>> sorters = new ArrayList<>();

  NodeSorting(RMContext context) throws Exception {
    var manager = context.getMultiNodeSortingManager();
    MethodUtils.invokeMethod(manager, true, "createAllPolicies");
    for (Object running : ((Map<?, ?>) readField(manager, "runningMultiNodeSorters", true)).values()) {
      var sorter = (MultiNodeSorter<?>) running;
      var thread = (ScheduledExecutorService) readField(sorter, "ses", true);
      thread.shutdown();
      thread.awaitTermination(1, TimeUnit.MINUTES);
      long interval = ((MultiNodePolicySpec) readField(sorter, "policySpec", true)).getSortingInterval();
      if (interval > 0) {
        sorters.add(sorter);
        ScriptClock.every(interval, sorter::reSortClusterNodes);
      }
    }
  }

  void sort() {
    sorters.forEach(MultiNodeSorter::reSortClusterNodes);
  }
}
