package definition

import (
	"cmp"
	"fmt"
	"net/mail"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/notify"
	"github.com/flatfeed/flatfeed/etl/schedule"
)

func plan(top *object) (p schedule.Plan) {
	timed := top.get("schedule")
	trigger := top.get("trigger")
	p.At, p.Cron = times(timed)
	if deadline := top.get("deadline"); !deadline.none() {
		at, cron := times(deadline)
		p.Deadline = &schedule.Deadline{At: at, Cron: cron}
	}
	trigger.object("trigger", func(o *object) {
		poll := o.get("poll")
		settle := o.get("settle")
		t := schedule.Trigger{Poll: poll.duration(time.Millisecond), Settle: settle.duration(0)}
		if settle.given() {
			t.Settle = max(t.Settle, time.Nanosecond) // to a plan, zero means the default
		}
		if !trigger.none() {
			p.Trigger = &t
		}
	})
	if !timed.none() && !trigger.none() {
		trigger.fail("a job has a schedule or a trigger, not both: keep one")
	}
	p.CatchUpEvery = top.get("catch_up_every").duration(time.Millisecond)
	return p
}

// times reads a schedule or a deadline.
func times(v value) (at, cron string) {
	v.object(v.key, func(o *object) {
		when := o.oneOf(v.key, "at", "cron")
		if when.key == "at" {
			at = when.word()
		} else {
			cron = when.word()
		}
		when.check(schedule.Plan{At: at, Cron: cron}.Check())
	})
	return at, cron
}

func (r *reader) notify(v value) (s notify.Settings) {
	v.object("notify", func(o *object) {
		if email := o.get("email"); !email.none() {
			s.Email = r.email(email)
		}
		s.Webhooks = each(o.get("webhooks").items(), r.webhook)
	})
	return s
}

func (r *reader) email(v value) *notify.Email {
	var email notify.Email
	before := r.mistakes.count
	v.object("email", func(o *object) {
		smtp := o.need("smtp")
		var settled bool
		if email, settled = lookUp(r, smtp, r.options.Registry.Mail); !settled {
			email.SMTP = r.expanded(smtp)
		}
		if from := o.get("from"); from.given() {
			email.From = r.mailbox(from, email.SMTP != "", email.From)
		}
		if to := o.get("to").some(); to != nil {
			email.To = each(to, func(v value) string { return r.mailbox(v, email.SMTP != "", email.To...) })
		}
		if on := o.get("on").some(); on != nil {
			email.On = each(on, func(v value) job.Status { return choice(v, job.Success, job.Warning, job.Failed, job.Skipped) })
		}
		settings := &Settings{reader: r, object: o}
		email.CAFile = cmp.Or(settings.Path("ca_file"), email.CAFile)
		if oauth := o.get("oauth2"); !oauth.none() {
			email.OAuth2 = r.oauth2(oauth)
		}
		r.definition.addresses.mail = address{written: smtp.text(), id: fmt.Sprintf("%q %q %q", email.SMTP, email.CAFile, email.OAuth2)}
	})
	if r.mistakes.count == before {
		v.check(email.Check())
	}
	return &email
}

func (r *reader) oauth2(v value) *notify.OAuth2 {
	if r.options.Restricted {
		v.fail("oauth2 names a server of its own, which cannot be done here: the registered smtp brings its login")
		return nil
	}
	var login notify.OAuth2
	v.object("oauth2", func(o *object) {
		login.TokenURL = r.expanded(o.need("token_url"))
		login.ClientID = r.expanded(o.need("client_id"))
		login.ClientSecret = r.expanded(o.get("client_secret"))
		login.RefreshToken = r.expanded(o.get("refresh_token"))
		login.Scopes = each(o.get("scopes").items(), r.expanded)
	})
	return &login
}

// mailbox reads a mail address. In a restricted definition whose server is known, it must be among those registered with it.
func (r *reader) mailbox(v value, serverKnown bool, registered ...string) string {
	text := r.expanded(v)
	// The check of the whole would repeat the text, and a variable's may be a secret.
	if _, err := mail.ParseAddress(text); err != nil && text != "" && text != v.text() {
		v.fail("%s must be one mail address, which the environment does not make it", v.key)
	}
	if r.options.Restricted && serverKnown && text != "" && !slices.Contains(registered, text) {
		v.fail("%s has an address that the service has not registered: leave %[1]s out to use those that it has", v.key)
	}
	return text
}

func (r *reader) webhook(v value) (hook notify.Webhook) {
	before := r.mistakes.count
	v.object("a webhook", func(o *object) {
		url := o.need("url")
		var settled bool
		if hook, settled = lookUp(r, url, r.options.Registry.Webhooks); !settled {
			hook.URL = r.expanded(url)
		}
		hook.Secret = cmp.Or(r.expanded(o.get("secret")), hook.Secret)
		r.definition.addresses.webhooks = append(r.definition.addresses.webhooks, address{written: url.text(), id: hook.URL + " " + hook.Secret})
	})
	if r.mistakes.count == before {
		v.check(hook.Check())
	}
	return hook
}
