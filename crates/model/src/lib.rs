//! The vocabulary of yarnsim: ids, time, resources, settings, scenarios and messages.
