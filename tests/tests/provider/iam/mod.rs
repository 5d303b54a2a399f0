mod accounts;
mod instance_access;
mod tags;
