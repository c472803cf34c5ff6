package yarnsim;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.Groups;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.LogAggregationContext;
import org.apache.hadoop.yarn.api.records.NMToken;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.Token;
import org.apache.hadoop.yarn.event.Dispatcher;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.nodelabels.NodeAttributesManager;
import org.apache.hadoop.yarn.security.YarnAuthorizationProvider;
import org.apache.hadoop.yarn.server.api.ContainerType;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.RMSecretManagerService;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.ahs.RMApplicationHistoryWriter;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.AMLauncherEvent;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.AMLauncherEventType;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.ApplicationMasterLauncher;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.NodeAttributesManagerImpl;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.NullRMStateStore;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.RMStateStore;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.RMStateStoreEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.event.RMAppAttemptContainerFinishedEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerUtils;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.constraint.AllocationTagsManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.ContainerPreemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.security.NMTokenSecretManagerInRM;
import org.apache.hadoop.yarn.server.resourcemanager.security.RMContainerTokenSecretManager;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * Hadoop's ResourceManager, initialised and never started: it opens no port, and its events wait until {@link #drain}.
 *
 * <p>Stored state, tokens and the AM launcher are stubs. The services, state machines and schedulers are Hadoop's own.
 */
final class SteppedResourceManager extends ResourceManager {
  private static final Token NO_TOKEN = Token.newInstance(new byte[0], "", new byte[0], "");

  /** Hears what the ResourceManager does on its own account. */
  interface Listener {
    void granted(ContainerId id);

    void warned(RMContainer container);

    void ended(RMContainer container);

    void launchMaster(Container container);

    void stopMaster(Container container);
  }

  private final Queue<Event<?>> events = new ArrayDeque<>();
  private final Map<Class<?>, EventHandler<Event<?>>> handlers = new HashMap<>();
  private final Listener listener;

  SteppedResourceManager(Listener listener) {
    this.listener = listener;
  }

  /** Forgets the static state of the last script, and reads the configuration as a fresh process would. */
  void boot(Configuration conf) {
    ScriptClock.reset();
    setClusterTimeStamp(ScriptClock.START);
    DefaultMetricsSystem.setInstance(new UnpublishedMetrics());
    QueueMetrics.clearQueueMetrics();
    YarnAuthorizationProvider.destroy();
    Groups.getUserToGroupsMappingServiceWithLoadedConfiguration(conf);
    ResourceUtils.resetResourceTypes(conf);
    init(conf);

    RMStateStore store = new InlineStore();
    store.setRMDispatcher(rmContext.getDispatcher());
    ((RMContextImpl) rmContext).setStateStore(store);
    rmContext.getAMRMTokenSecretManager().start();
    rmContext.getNMTokenSecretManager().rollMasterKey();
    rmContext.getContainerTokenSecretManager().rollMasterKey();
  }

  void drain() {
    for (Event<?> event = events.poll(); event != null; event = events.poll()) {
      dispatch(event);
    }
  }

  /** The dispatcher races the allocate call that releases a container. Here it wins, so the same call reports it. */
  void post(Event<?> event) {
    if (event instanceof RMAppAttemptContainerFinishedEvent finished
        && SchedulerUtils.RELEASED_CONTAINER.equals(finished.getContainerStatus().getDiagnostics())) {
      dispatch(event);
    } else {
      events.add(event);
    }
  }

  private void dispatch(Event<?> event) {
    handlers.get(event.getType().getDeclaringClass()).handle(event);
  }

  @Override
  protected Dispatcher createDispatcher() {
    return new Dispatcher() {
      @Override
      @SuppressWarnings("rawtypes")
      public EventHandler<Event> getEventHandler() {
        return SteppedResourceManager.this::post;
      }

      @Override
      @SuppressWarnings({"rawtypes", "unchecked"})
      public void register(Class<? extends Enum> type, EventHandler handler) {
        handlers.put(type, handler);
      }
    };
  }

  @Override
  protected EventHandler<SchedulerEvent> createSchedulerEventDispatcher() {
    return event -> {
      if (event.getType() == SchedulerEventType.MARK_CONTAINER_FOR_PREEMPTION) {
        listener.warned(((ContainerPreemptEvent) event).getContainer());
      }
      scheduler.handle(event);
    };
  }

  @Override
  protected ApplicationMasterLauncher createAMLauncher() {
    return new ApplicationMasterLauncher(rmContext) {
      @Override
      protected void serviceInit(Configuration conf) {}

      @Override
      protected void serviceStop() {}

      @Override
      public void handle(AMLauncherEvent event) {
        RMAppAttempt attempt = event.getAppAttempt();
        if (event.getType() == AMLauncherEventType.LAUNCH) {
          listener.launchMaster(attempt.getMasterContainer());
          post(new RMAppAttemptEvent(attempt.getAppAttemptId(), RMAppAttemptEventType.LAUNCHED, ScriptClock.now()));
        } else {
          listener.stopMaster(attempt.getMasterContainer());
        }
      }
    };
  }

  /** Every container passes here as it is granted. */
  @Override
  protected AllocationTagsManager createAllocationTagsManager() {
    return new AllocationTagsManager(rmContext) {
      @Override
      public void addContainer(NodeId node, ContainerId id, Set<String> tags) {
        listener.granted(id);
      }
    };
  }

  @Override
  protected RMApplicationHistoryWriter createRMApplicationHistoryWriter() {
    return new RMApplicationHistoryWriter() {
      @Override
      public void containerFinished(RMContainer container) {
        listener.ended(container);
      }
    };
  }

  @Override
  protected NodeAttributesManager createNodeAttributesManager() {
    return new NodeAttributesManagerImpl() {
      @Override
      protected void initNodeAttributeStore(Configuration conf) {}
    };
  }

  @Override
  protected RMSecretManagerService createRMSecretManagerService() {
    return new RMSecretManagerService(getConfig(), (RMContextImpl) rmContext) {
      @Override
      protected RMContainerTokenSecretManager createContainerTokenSecretManager(Configuration conf) {
        return new RMContainerTokenSecretManager(conf) {
          @Override
          public Token createContainerToken(
              ContainerId id, int version, NodeId node, String user, Resource size, Priority priority, long created,
              LogAggregationContext logs, String label, ContainerType type, ExecutionType execution, long request,
              Set<String> tags) {
            return NO_TOKEN;
          }
        };
      }

      @Override
      protected NMTokenSecretManagerInRM createNMTokenSecretManager(Configuration conf) {
        return new NMTokenSecretManagerInRM(conf) {
          @Override
          public NMToken createAndGetNMToken(String user, ApplicationAttemptId attempt, Container container) {
            return null;
          }
        };
      }
    };
  }

  private static final class InlineStore extends NullRMStateStore {
    @Override
    protected EventHandler<RMStateStoreEvent> getRMStateStoreEventHandler() {
      return this::handleStoreEvent;
    }
  }
}
