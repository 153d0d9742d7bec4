package frame

// RefuseFor returns an error if a setting would pass over or check lines, in a format that has none to which it could apply.
func (s Settings) RefuseFor(format string) error {
	var setting string
	switch {
	case s.Trailer != "":
		setting = "trailer"
	case s.SkipFooter > 0:
		setting = "skip_footer"
	case s.StopAt != "":
		setting = "stop_at"
	case s.SkipLines != "":
		setting = "skip_lines"
	case s.OnlyLines != "":
		setting = "only_lines"
	default:
		return nil
	}
	return Refusal(setting, "%s does not apply to %s", setting, format)
}
