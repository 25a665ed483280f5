"""What `import stepout` offers."""
