package record

import "slices"

// Access says what a call can do.
type Access string

// The kinds of access, mildest first.
const (
	Read        Access = "read"
	Write       Access = "write"
	Destructive Access = "destructive"
)

// Worst returns the more dangerous of two kinds of access.
func (a Access) Worst(b Access) Access {
	order := []Access{Read, Write, Destructive}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

// Autonomy says how much may be done unasked.
type Autonomy string

// The levels of autonomy.
const (
	Low    Autonomy = "low"
	Medium Autonomy = "medium"
	High   Autonomy = "high"
)

// Levels lists the levels of autonomy, lowest first.
func Levels() []Autonomy { return []Autonomy{Low, Medium, High} }

// AtMost returns a, lowered to the ceiling. An unset level takes the ceiling.
func (a Autonomy) AtMost(ceiling Autonomy) Autonomy {
	if a == "" || slices.Index(Levels(), a) > slices.Index(Levels(), ceiling) {
		return ceiling
	}
	return a
}

// A Caller says who is asking and where. It is stored with the run, so any
// process can take the run up with the same authority.
type Caller struct {
	// Person is empty for the owner.
	Person       string `json:"person,omitempty"`
	Workspace    string `json:"workspace,omitempty"`
	Conversation string `json:"conversation,omitempty"`
	// Scope is whose memory is used, if not Person's own: "channel:ID".
	Scope string `json:"scope,omitempty"`
	// Autonomy can only lower the gate's own level.
	Autonomy Autonomy `json:"autonomy,omitempty"`
	// ReplyTo is the destination that leads back to the caller, if that isn't
	// the terminal.
	ReplyTo string `json:"reply_to,omitempty"`
	// Job is the job that is firing, Firing its ledger row, and Allow its grants.
	Job    string   `json:"job,omitempty"`
	Firing string   `json:"firing,omitempty"`
	Allow  []string `json:"allow,omitempty"`
	// Model names the model to use, if not the default.
	Model string `json:"model,omitempty"`
	// Only are closed lists of tools. A tool must be in each of them.
	Only [][]string `json:"only,omitempty"`
	// DryRun runs reads and stubs every other call.
	DryRun bool `json:"dry_run,omitempty"`
}

// MemoryScope names the memory that the caller may read and add to.
func (c Caller) MemoryScope() string {
	switch {
	case c.Scope != "":
		return c.Scope
	case c.Person != "":
		return "person:" + c.Person
	}
	return "owner"
}
