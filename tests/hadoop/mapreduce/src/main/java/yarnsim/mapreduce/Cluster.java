package yarnsim.mapreduce;

import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.TypeConverter;
import org.apache.hadoop.yarn.server.MiniYARNCluster;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;

/** The running mini cluster, seen from inside. */
record Cluster(MiniYARNCluster yarn, int nodes) {
  Stream<NodeManager> nodeManagers() {
    return IntStream.range(0, nodes).mapToObj(yarn::getNodeManager);
  }

  RMApp application(Job job) {
    var id = TypeConverter.toYarn(job.getJobID()).getAppId();
    return yarn.getResourceManager().getRMContext().getRMApps().get(id);
  }
}
