commits:
  # The author of the commits that jobs make in private clones. In your own checkout, git's user.name and user.email apply.
  author: mars <mars@localhost>
