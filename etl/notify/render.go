package notify

import (
	_ "embed"
	"errors"
	htmltemplate "html/template"
	"strings"
	"sync"
	texttemplate "text/template"

	"github.com/flatfeed/flatfeed/etl/job"
)

var (
	//go:embed report.txt
	textSource string
	//go:embed report.html
	htmlSource string

	// The templates are parsed for the first mail, not as the program starts.
	textTemplate = sync.OnceValue(func() *texttemplate.Template {
		return texttemplate.Must(texttemplate.New("text").Parse(textSource))
	})
	htmlTemplate = sync.OnceValue(func() *htmltemplate.Template {
		return htmltemplate.Must(htmltemplate.New("html").Funcs(htmltemplate.FuncMap{"colour": colour}).Parse(htmlSource))
	})
)

// The content of a mail is a report, rendered.
type content struct {
	subject, text, html string
}

func (r report) render() (content, error) {
	var text, html strings.Builder
	err := errors.Join(textTemplate().Execute(&text, r), htmlTemplate().Execute(&html, r))
	subject := line("["+string(r.Status)+"] "+r.Job+": "+r.Headline+r.Aside, maxName)
	// A mail program would decode a file name such as =?utf-8?q?a=0Ab?= and show other text.
	subject = strings.ReplaceAll(subject, "=?", "=\u200b?")
	return content{subject, text.String(), html.String()}, err
}

// colour is dark enough for white text on it, and for text on white.
func colour(status job.Status) string {
	switch status {
	case job.Success:
		return "#1a7f37"
	case job.Warning:
		return "#9a6700"
	case job.Failed, job.Missing:
		return "#cf222e"
	}
	return "#59636e"
}
