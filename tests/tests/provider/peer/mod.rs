mod drop_in;
mod moving;
mod pass_through;
mod setup;
