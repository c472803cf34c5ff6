//! A simulated YARN cluster over gRPC, and its client.
