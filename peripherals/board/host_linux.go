package board

// askSystem has nothing to add: Linux tells everything through files.
func (*Info) askSystem() {}
