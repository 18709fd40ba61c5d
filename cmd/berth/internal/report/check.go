package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
)

// endings has the best first.
var endings = []struct {
	fsm.Ending
	text   string
	colour colour
}{
	{fsm.EndsWell, "ends well", green},
	{fsm.NeedsDaemon, "ends well if the daemon runs", yellow},
	{fsm.CannotTell, "cannot be told", yellow},
	{fsm.EndsTogether, "ends with replicas together", red},
	{fsm.Sticks, "sticks", red},
	{fsm.Fails, "fails", red},
	{fsm.GoesDown, "takes a database down", red},
	{fsm.RisksData, "puts data at risk", red},
}

func rank(ending fsm.Ending) int {
	for i, known := range endings {
		if known.Ending == ending {
			return i
		}
	}
	return 0
}

func worse(a, b fsm.Ending) fsm.Ending { return endings[max(rank(a), rank(b))].Ending }

// endingText says "may" of a bad end that the scheduler can also avoid.
func endingText(f *fsm.Forecast) string {
	certain := len(f.Findings) == 0
	for _, found := range f.Findings {
		certain = certain || found.Ending == f.Ending && !found.ByChance
	}
	switch {
	case !certain && f.Ending == fsm.Sticks:
		return "may stick"
	case !certain && f.Ending == fsm.EndsTogether:
		return "may end with replicas together"
	}
	return endings[rank(f.Ending)].text
}

// ManifestCheck is the output of check -f.
type ManifestCheck struct {
	Time time.Time `json:"time"`
	// Ending is the worst of those of the objects.
	Ending     fsm.Ending   `json:"ending"`
	Objects    []Forecast   `json:"objects"`
	PassedOver []ObjectName `json:"passedOver,omitempty"`

	fixing bool
}

// Forecast is the check of one object of a manifest.
type Forecast struct {
	fsm.Forecast
	// Place names its file and line.
	Place string   `json:"place"`
	Pods  []Places `json:"pods,omitempty"`
}

// Places is where some pods can go, with nodes grouped as in an explanation.
type Places struct {
	Names  []string    `json:"names"`
	Helper bool        `json:"helper,omitempty"`
	Nodes  []NodeGroup `json:"nodes"`
}

// NewManifestCheck returns a check with no object yet. With fixing, its text tells of the renames as made.
func NewManifestCheck(now time.Time, passedOver []ObjectName, fixing bool) *ManifestCheck {
	return &ManifestCheck{Time: now.UTC().Truncate(time.Second), Ending: fsm.EndsWell, PassedOver: passedOver, fixing: fixing}
}

// Add takes in the forecast for one object.
func (m *ManifestCheck) Add(place string, forecast fsm.Forecast) {
	f := Forecast{Forecast: forecast, Place: place}
	for _, pods := range forecast.Pods {
		f.Pods = append(f.Pods, Places{Names: pods.Names, Helper: pods.Helper, Nodes: mapped(pods.Nodes, nodeGroupOf)})
	}
	m.Objects, m.Ending = append(m.Objects, f), worse(m.Ending, f.Ending)
}

// WriteText writes each object's ending, and then why.
func (m *ManifestCheck) WriteText(out io.Writer, style Style) error {
	p := &page{style: style}
	for _, f := range m.Objects {
		p.space()
		p.paragraph("", 0, endings[rank(f.Ending)].colour, fmt.Sprintf("%s: %s.", f.Object, endingText(&f.Forecast)))
		p.findings(&f.Forecast)
		for _, pods := range f.Pods {
			names := fewOf(pods.Names)
			if pods.Helper {
				names = "the pods that fill the volumes of " + names
			}
			p.paragraph("Pods", margin, bold, names)
			p.nodes(pods.Nodes)
		}
		p.renames(&f.Forecast, m.fixing)
	}
	if len(m.Objects) > 1 || len(m.PassedOver) > 0 {
		p.space()
	}
	if len(m.Objects) > 1 {
		p.paragraph("", 0, plain, "Each object was checked by itself, against the cluster as it is now.")
	}
	if len(m.PassedOver) > 0 {
		p.paragraph("", 0, plain, "Passed over, and not taken to exist yet: "+fewOf(mapped(m.PassedOver, ObjectName.String))+".")
	}
	return p.writeTo(out)
}

func fewOf(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func (p *page) findings(f *fsm.Forecast) {
	for _, found := range f.Findings {
		p.paragraph("Why", margin, plain, found.Cause)
		if found.Advice != "" {
			p.paragraph("", margin, plain, found.Advice)
		}
	}
	for _, note := range f.Notes {
		p.paragraph("Note", margin, plain, note)
	}
	if f.Route == nil {
		return
	}
	p.paragraph("Route", margin, green, "It ends well with one replica first, and then a scale-out:")
	for i, step := range f.Route.Steps {
		p.paragraph("", margin, plain, fmt.Sprintf("%d. %s", i+1, step.Text))
		if step.Command != "" {
			p.line("", margin+len("1. "), faint, step.Command)
		}
	}
}

func (p *page) renames(f *fsm.Forecast, fixing bool) {
	if len(f.Renames) == 0 {
		if fixing {
			p.paragraph("Fix", margin, plain, "Unchanged: it has no inherited selector that is safe to rename.")
		}
		return
	}
	changes := mapped(f.Renames, func(e model.Edit) string { return e.From + " to " + e.To })
	slices.Sort(changes)
	verb := "--fix would rename"
	if fixing {
		verb = "Renamed"
	}
	p.paragraph("Fix", margin, endings[rank(f.Renamed)].colour,
		fmt.Sprintf("%s %s in its selectors. After that: %s.", verb, fewOf(slices.Compact(changes)), endings[rank(f.Renamed)].text))
}
