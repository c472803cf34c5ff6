//! What yarnsim's drivers share: the cluster, its jobs and their history.
