//! A strict emulator of Compute Engine and Cloud TPU.
