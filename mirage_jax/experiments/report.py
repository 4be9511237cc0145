def write(path):
    return path
