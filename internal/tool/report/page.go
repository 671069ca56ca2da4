package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/humanize"
)

//go:embed page.html
var pageText string

// WriteHTML writes the report as one page that has no script and refers to nothing outside itself.
func (r *Report) WriteHTML(out io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"count": humanize.Count[int64], "seconds": humanize.Seconds,
		"timeline": timeline, "activity": activity, "stages": stagesOf, "wide": wide,
		// Text between backquotes is every other piece.
		"pieces": func(text string) []string { return strings.Split(text, "`") },
		"odd":    func(n int) bool { return n%2 == 1 },
	}).Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(out, r)
}

// wide reports whether a table needs the page's whole width.
func wide(t *Table) bool {
	return slices.ContainsFunc(t.Lines, func(line []string) bool { return len(strings.Join(line, "  ")) > 64 })
}

func stagesOf(r *Report) (stages []v1alpha1.Stage) {
	for _, run := range r.Runs {
		for _, timing := range run.Stages {
			if !slices.Contains(stages, timing.Stage) {
				stages = append(stages, timing.Stage)
			}
		}
	}
	return stages
}

// A chart's measures, in its own units. Time runs from the margin to the right edge.
const (
	chartWidth  = 1040.0
	chartMargin = 150.0
	plotWidth   = chartWidth - chartMargin - 60
	longestName = 20
)

// chart is shapes for the template to draw. It holds no markup.
type chart struct {
	Title  string
	Height float64
	Boxes  []box
	Labels []label
	Ticks  []label

	seconds float64
}

type box struct {
	X, Y, Width, Height float64
	Class, Title        string
	Opacity             float64
}

type label struct {
	X, Y        float64
	Text, Class string
}

func tenths(x float64) float64 { return math.Round(x*10) / 10 }

func (c *chart) x(seconds float64) float64 {
	return tenths(chartMargin + plotWidth*min(1, seconds/c.seconds))
}

func (c *chart) box(from, to, y, height float64, class, title string, opacity float64) {
	c.Boxes = append(c.Boxes, box{c.x(from), tenths(y), tenths(c.x(to) - c.x(from)), tenths(height), class, title, opacity})
}

func (c *chart) name(y float64, text, class string) {
	if letters := []rune(text); len(letters) > longestName {
		text = string(letters[:longestName/2]) + "…" + string(letters[len(letters)-longestName/2+1:])
	}
	c.Labels = append(c.Labels, label{chartMargin - 10, y, text, "name " + class})
}

// finish adds the axis below what is drawn, at round times.
func (c *chart) finish() *chart {
	step := math.Pow(10, math.Floor(math.Log10(c.seconds/8)))
	steps := []float64{step, 2 * step, 5 * step, 10 * step}
	if c.seconds > 160 && c.seconds < 8*3600 {
		steps = []float64{30, 60, 120, 300, 600, 1800, 3600}
	}
	step = steps[slices.IndexFunc(steps, func(s float64) bool { return c.seconds/s <= 8.001 })]
	c.Height += 20
	c.Ticks = append(c.Ticks, label{X: chartMargin, Y: c.Height - 4, Text: "0"})
	for at := step; at <= c.seconds; at += step {
		c.Ticks = append(c.Ticks, label{X: c.x(at), Y: c.Height - 4, Text: humanize.Seconds(at)})
	}
	return c
}

// Floor is where the axis's lines end.
func (c *chart) Floor() float64 { return c.Height - 17 }

func (c *chart) stages(run *Run, at, y, height float64) {
	for _, timing := range run.Stages {
		c.box(at, at+timing.Seconds, y, height, string(timing.Stage),
			fmt.Sprintf("%s: %s", timing.Stage, humanize.Seconds(timing.Seconds)), 1)
		at += timing.Seconds
	}
}

// lane shades each stretch of a series by how near it is to full, in the colour of its stage.
func (c *chart) lane(run *Run, at float64, series []int, full int, y, height float64, class func(slot int) string) {
	const shades = 5
	shade := func(slot int) float64 { return math.Round(shades*min(1, float64(series[slot])/float64(full))) / shades }
	for from, to := 0, 0; from < len(series); from = to {
		for to < len(series) && shade(to) == shade(from) && class(to) == class(from) {
			to++
		}
		if shade(from) > 0 {
			c.box(at+float64(from)*run.Profile.Slot, at+min(run.Seconds, float64(to)*run.Profile.Slot), y, height, class(from), "",
				shade(from))
		}
	}
}

// stageIn names the stage that the middle of a slot falls in.
func (r *Run) stageIn(slot int) (stage string) {
	left := (float64(slot) + 0.5) * r.Profile.Slot
	for _, timing := range r.Stages {
		stage = string(timing.Stage)
		left -= timing.Seconds
		if left <= 0 {
			break
		}
	}
	return stage
}

// timeline draws every run's stages, with its threads beneath them.
func timeline(r *Report) *chart {
	if r.Seconds <= 0 {
		return nil
	}
	c := &chart{Title: "Timeline of steps and threads", seconds: r.Seconds}
	for _, run := range r.Runs {
		c.name(c.Height+15, cmp.Or(run.File, run.Title()), "")
		c.stages(run, run.offset, c.Height+4, 14)
		c.Labels = append(c.Labels,
			label{X: c.x(run.offset+run.Seconds) + 6, Y: c.Height + 15, Text: humanize.Seconds(run.Seconds), Class: "faint"})
		c.Height += 20
		if run.Profile != nil {
			pitch := min(4, 32/float64(len(run.Profile.Threads)))
			for _, busy := range run.Profile.Threads {
				c.lane(run, run.offset, busy, 100, c.Height, 0.75*pitch, run.stageIn)
				c.Height += pitch
			}
		}
		c.Height = math.Ceil(c.Height) + 3
	}
	return c.finish()
}

// activity draws one run's throughput, and when its threads and the server had work.
func activity(run *Run) *chart {
	p := run.Profile
	if p == nil || len(p.Rows)+len(p.Threads) == 0 || run.Seconds < shortestAdvised {
		return nil
	}
	c := &chart{Title: "Throughput and threads of " + run.Title(), seconds: run.Seconds}
	if len(p.Rows) > 0 {
		const tall = 56
		most := max(1, slices.Max(p.Rows))
		for slot, rows := range p.Rows {
			if from, height := float64(slot)*p.Slot, tall*float64(rows)/float64(most); rows > 0 {
				c.box(from, from+0.85*p.Slot, 4+tall-height, height, string(v1alpha1.StageWriting),
					humanize.Rate(int64(rows), p.Slot)+" rows/s", 1)
			}
		}
		c.name(tall/2, "rows written", "")
		c.name(tall/2+15, "peak "+humanize.Rate(int64(most), p.Slot)+"/s", "faint")
		c.Height = tall + 10
	}
	for i, busy := range p.Threads {
		c.name(c.Height+10, fmt.Sprint("thread ", i+1), "")
		c.lane(run, 0, busy, 100, c.Height+1, 10, run.stageIn)
		c.Height += 14
	}
	c.name(c.Height+10, "in statements", "")
	c.lane(run, 0, p.Server, 100*max(1, len(p.Threads)), c.Height+1, 10, func(int) string { return "Server" })
	c.Height += 14
	return c.finish()
}
