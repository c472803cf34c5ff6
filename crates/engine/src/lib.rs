//! Replays a yarnsim scenario in virtual time.
