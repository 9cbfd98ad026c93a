package peripherals

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
)

// A device is read as a whole, and gives one result for each channel.
type device struct {
	name     string
	place    string // where it is attached, the same after a reboot
	channels []channel
	read     func(context.Context) []result
}

type channel struct{ name, quantity, unit, source string }

type result struct {
	value float64
	err   error
}

// An entry is a channel under the ID that users see.
type entry struct {
	Sensor
	own     string   // the ID it has without a given name
	aliases []string // IDs from further names
	device  *device
	index   int
}

func (d *device) entries() (list []entry) {
	for i, c := range d.channels {
		id := strings.TrimSuffix(d.name+"."+c.name, ".")
		list = append(list, entry{Sensor: Sensor{id, c.quantity, c.unit, c.source}, own: id, device: d, index: i})
	}
	return list
}

func (s *Sensors) entries() (all []entry) {
	devices := s.discover()
	found := len(devices)
	var names []SensorConfig
	for _, c := range s.opts.Sensors {
		if c.Driver != "" || c.Check() != nil {
			devices = append(devices, s.direct(c))
		} else {
			names = append(names, c)
		}
	}
	distinguish(devices[:found])
	taken := map[string]int{}
	for _, d := range devices {
		d.name = unique(taken, d.name, "-")
		all = append(all, d.entries()...)
	}
	// The name of one sensor comes before the name of its whole device.
	slices.SortStableFunc(names, func(a, b SensorConfig) int { return strings.Count(b.ID, ".") - strings.Count(a.ID, ".") })
	for _, c := range names {
		id := fold(c.ID)
		if !slices.ContainsFunc(all, func(e entry) bool { return covers(id, e.own) }) {
			all = append(all, absent(id).entries()...)
		}
		rename(all, id, fold(c.Name))
	}
	slices.SortFunc(all, func(a, b entry) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// rename gives name to the sensors that id covers. Two sensors never share an
// ID, as their histories would mix: the second keeps its own.
func rename(all []entry, id, name string) {
	for i := range all {
		e := &all[i]
		if !covers(id, e.own) {
			continue
		}
		named := strings.TrimSuffix(name+"."+e.device.channels[e.index].name, ".")
		if e.ID == e.own && !slices.ContainsFunc(all, func(o entry) bool { return o.ID == named || o.own == named }) {
			e.ID = named
		} else {
			e.aliases = append(e.aliases, named)
		}
	}
}

// absent stands in for a named sensor or device that the kernel doesn't show.
func absent(id string) *device {
	name, suffix, _ := strings.Cut(id, ".")
	source := id + " (not found)"
	channels := []channel{{name: suffix, source: source}}
	switch {
	case suffix == "temperature", suffix == "" && strings.HasPrefix(name, "ds18b20-"):
		channels[0] = channel{"temperature", "temperature", "°C", source}
	case suffix == "humidity":
		channels[0] = channel{"humidity", "humidity", "%", source}
	}
	return broken(name, channels, fmt.Errorf("%s is not there: check its wiring, its dtoverlay line in /boot/firmware/config.txt, and the id in the config", id))
}

func broken(name string, channels []channel, err error) *device {
	return &device{name: name, channels: channels, read: func(context.Context) []result { return failures(len(channels), err) }}
}

func failures(n int, err error) []result { return slices.Repeat([]result{{err: err}}, n) }

// distinguish adds a digest of its place to each device that shares its name.
func distinguish(devices []*device) {
	count := map[string]int{}
	for _, d := range devices {
		count[d.name]++
	}
	for _, d := range devices {
		if count[d.name] > 1 {
			d.name += fmt.Sprintf("-%04x", crc32.ChecksumIEEE([]byte(d.place))&0xffff)
		}
	}
}

// unique numbers the repeats of a name.
func unique(taken map[string]int, name, separator string) string {
	if taken[name]++; taken[name] > 1 {
		return unique(taken, fmt.Sprint(name, separator, taken[name]), separator)
	}
	return name
}

// slug keeps the letters and digits of a kernel name, in lower case.
func slug(s, separator string) string {
	return strings.Join(strings.FieldsFunc(fold(s), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), separator)
}
