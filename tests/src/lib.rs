//! Tests of the provider against the emulator.
