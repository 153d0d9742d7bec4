package definition

import (
	"fmt"
	"os"
	"strings"

	"github.com/flatfeed/flatfeed/etl/definition/internal/yamltree"
)

// expanded returns text that may hold a secret, with each ${NAME} filled in, or ""
// after a mistake. $${ stands for ${, and a variable's value is not looked into.
func (r *reader) expanded(v value) string {
	lookup := r.options.LookupEnv
	if lookup == nil {
		lookup = os.LookupEnv
	}
	var b strings.Builder
	rest := v.word()
	before := r.mistakes.count
	for {
		plain, after, found := strings.Cut(rest, "${")
		b.WriteString(plain)
		if !found {
			break
		}
		if strings.HasSuffix(plain, "$") {
			b.WriteByte('{')
			rest = after
			continue
		}
		var name string
		if name, rest, found = strings.Cut(after, "}"); !found || !isVariable(name) {
			v.fail("%s has ${ with no name and } after it: write ${NAME} for an environment variable, and $${ for the text ${", v.key)
			break
		}
		// Under Restricted, it has been reported already.
		if r.options.Restricted {
			return ""
		}
		switch text, set := lookup(name); {
		case !set:
			v.fail("%s needs the environment variable %s, which is not set", v.key, name)
		case text == "" && b.Len()+len(rest) == 0:
			v.fail("%s needs the environment variable %s, which is empty", v.key, name)
		case inUserInfo(b.String(), rest):
			b.WriteString(escapeUserInfo(text))
		default:
			b.WriteString(text)
		}
	}
	if r.mistakes.count > before {
		return ""
	}
	return b.String()
}

func isVariable(name string) bool { return name != "" && !strings.ContainsAny(name, "${}=:\x00\r\n") }

// inUserInfo reports whether the place between two parts of a URL is in its user or password.
func inUserInfo(before, after string) bool {
	_, start, isURL := strings.Cut(before, "://")
	end, _, _ := strings.Cut(after, "/")
	return isURL && !strings.ContainsAny(start, "/@") && strings.Contains(end, "@")
}

// escapeUserInfo keeps a password with / or # in it from being read as a host, which
// errors would show. What is percent-encoded already stays so.
func escapeUserInfo(text string) string {
	const digits = "0123456789abcdefABCDEF"
	var b strings.Builder
	for i, c := range []byte(text) {
		encoded := c == '%' && i+2 < len(text) && strings.Trim(text[i+1:i+3], digits) == ""
		if encoded || ('a' <= c|0x20 && c|0x20 <= 'z') || strings.IndexByte("0123456789-._~:", c) >= 0 {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return b.String()
}

// refuseEnvironment reports each ${NAME}, wherever it stands.
func refuseEnvironment(root value) {
	eachScalar(root.node, func(n *yamltree.Node) {
		for _, after := range strings.Split(n.Text, "${")[1:] {
			if name, _, found := strings.Cut(after, "}"); found && isVariable(name) {
				root.mistakes.add(n.Line, "${NAME} cannot be used here: give the name that the service has registered")
			}
		}
	})
}
