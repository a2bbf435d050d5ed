mod model;
mod runner;
