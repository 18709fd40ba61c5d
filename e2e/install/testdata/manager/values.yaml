image:
  tag: first
