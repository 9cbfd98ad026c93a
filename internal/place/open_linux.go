package place

import "golang.org/x/sys/unix"

// passThrough opens a folder that may be entered, even if it can't be listed.
const passThrough = unix.O_PATH
