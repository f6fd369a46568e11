add_subdirectory(Runtime)
add_subdirectory(Dialect)
