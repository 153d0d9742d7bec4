package definition

import (
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition/internal/yamltree"
	"github.com/flatfeed/flatfeed/transform"
)

// A standardStep is made from what follows its name. With an example, that is needed.
type standardStep struct {
	name, example string
	make          func(argument value) etl.Transformer
}

func (r *reader) standardSteps() []standardStep {
	return []standardStep{
		{"date", "dd/MM/yyyy", dateStep},
		{"map", "{values: {Mr: M}}", mapStep},
		{"country", "", func(value) etl.Transformer { return transform.Country() }},
		{"language", "", func(value) etl.Transformer { return transform.Language() }},
		{"phone", "BE", r.phoneStep},
		{"normalize", "lower", normalizeStep},
		{"crop", "{keep_left: 4}", cropStep},
		{"replace", "{old: Street, new: St}", replaceStep},
		{"remove_chars", `"$,"`, func(v value) etl.Transformer { return transform.RemoveChars(v.word()) }},
		{"number", `{decimal: ",", group: "."}`, numberStep},
		{"round", "2", func(v value) etl.Transformer { return transform.Round(v.atLeast(0)) }},
		{"shift", "-2", func(v value) etl.Transformer { return transform.Shift(int(v.between(-1000, 1000))) }},
		{"pad", `{width: 5, with: "0"}`, padStep},
		{"regex", `{match: '(\d+)/(\d+)', replace: '$2-$1'}`, regexStep},
	}
}

func (r *reader) steps(v value, column etl.Column) etl.Transformer {
	var steps []etl.Transformer
	for _, item := range v.items() {
		if step := r.step(item, column); step != nil {
			steps = append(steps, step)
		}
	}
	switch len(steps) {
	case 0:
		return nil
	case 1:
		return steps[0]
	}
	return transform.Chain(steps...)
}

// step reads a name, or a map from one name to its argument.
func (r *reader) step(item value, column etl.Column) etl.Transformer {
	argument := value{item.mistakes, nil, item.node.Text, item.line}
	if item.is(yamltree.Map) && len(item.node.Entries) == 1 {
		argument = item.entries()[0]
	} else if !item.is(yamltree.Scalar) {
		item.fail("each step is a name or a map with one key, as in [country, {normalize: upper}]; put quotes around text that has a comma")
		return nil
	}
	name := argument.key
	standard := r.standardSteps()
	step := standardStep{}
	if own := r.options.Steps[name]; own != nil {
		step.make = func(value) etl.Transformer { return own }
	} else if i := slices.IndexFunc(standard, func(s standardStep) bool { return s.name == name }); i >= 0 {
		step = standard[i]
	}
	bare := argument.none() || (argument.is(yamltree.Map) && len(argument.node.Entries) == 0)
	switch before := r.mistakes.count; {
	case step.make == nil:
		var choices []string
		for _, step := range standard {
			choices = append(choices, step.name)
		}
		item.fail("there is no step %.40q: %s", name, r.mistakes.advice(name, append(choices, sortedKeys(r.options.Steps)...)))
	case step.example == "" && !bare:
		item.fail("the step %s takes no argument: write its name alone", name)
	case step.example != "" && !argument.given():
		item.fail("the step %s needs an argument, as in {%[1]s: %s}", name, step.example)
	default:
		if made := step.make(argument); r.mistakes.count == before && prepares(argument, made, column) {
			return made
		}
	}
	return nil
}

func dateStep(v value) (step etl.Transformer) {
	if !v.is(yamltree.Map) {
		return transform.Date(each(v.some(), value.word)...)
	}
	v.object("date", func(o *object) {
		patterns := each(o.need("patterns").some(), value.word)
		step = transform.DateIn(o.get("locale").word(), patterns...)
	})
	return step
}

func padStep(v value) (step etl.Transformer) {
	v.object("pad", func(o *object) { step = transform.Pad(o.need("width").atLeast(1), o.get("with").word()) })
	return step
}

func regexStep(v value) (step etl.Transformer) {
	v.object("regex", func(o *object) { step = transform.Regex(o.need("match").word(), o.need("replace").text()) })
	return step
}

func mapStep(v value) (step etl.Transformer) {
	v.object("map", func(o *object) {
		values := make(map[string]string)
		for _, entry := range o.need("values").entries() {
			values[entry.key] = entry.text()
		}
		var options []transform.MapOption
		if o.get("ignore_case").flag() {
			options = append(options, transform.IgnoreCase())
		}
		if fallback := o.get("default"); fallback.given() {
			options = append(options, transform.Default(fallback.text()))
		}
		step = transform.Map(values, options...)
	})
	return step
}

func (r *reader) phoneStep(v value) etl.Transformer {
	var column, country string
	if v.is(yamltree.Map) {
		v.object("phone", func(o *object) {
			country = o.get("country").word()
			column = o.get("country_from").word()
		})
	} else {
		country = v.word()
	}
	if r.options.Phone == nil {
		v.fail("the program that runs the job was built without the phone step (Options.Phone)")
		return nil
	}
	return r.options.Phone(column, country)
}

func normalizeStep(v value) etl.Transformer {
	forms := map[string]func() etl.Transformer{
		"lower": transform.Lower, "upper": transform.Upper, "title": transform.Title, "trim": transform.Trim,
		"collapse_spaces": transform.CollapseSpaces, "strip_accents": transform.StripAccents, "nfc": transform.NFC,
	}
	if form := forms[choice(v, sortedKeys(forms)...)]; form != nil {
		return form()
	}
	return nil
}

func cropStep(v value) (step etl.Transformer) {
	ways := map[string]func(int) etl.Transformer{
		"keep_left": transform.KeepLeft, "keep_right": transform.KeepRight, "remove_left": transform.RemoveLeft, "remove_right": transform.RemoveRight,
	}
	v.object("crop", func(o *object) {
		if way := o.oneOf("crop", sortedKeys(ways)...); way.given() {
			step = ways[way.key](way.atLeast(0))
		}
	})
	return step
}

func replaceStep(v value) (step etl.Transformer) {
	v.object("replace", func(o *object) { step = transform.Replace(o.need("old").word(), o.get("new").text()) })
	return step
}

func numberStep(v value) (step etl.Transformer) {
	v.object("number", func(o *object) { step = transform.Number(o.get("decimal").word(), o.get("group").text()) })
	return step
}
