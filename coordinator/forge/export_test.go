package forge

func init() { githubWriteGap = 0 }
