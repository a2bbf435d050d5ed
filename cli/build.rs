fn main() {
    // `include_dir!` notices a changed file by itself, but not a new one.
    println!("cargo::rerun-if-changed=../templates");
}
