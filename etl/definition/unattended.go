package definition

import (
	"cmp"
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
	timed.object("schedule", func(o *object) {
		when := o.either("schedule", "at", "cron")
		if when.key == "at" {
			p.At = when.word()
		} else {
			p.Cron = when.word()
		}
		when.check(p.Check())
	})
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
	before := r.count
	v.object("email", func(o *object) {
		smtp := o.need("smtp")
		var settled bool
		if email, settled = lookUp(r, smtp, r.Registry.Mail); !settled {
			email.SMTP = r.expanded(smtp)
		}
		address := func(v value, registered ...string) string {
			address := r.expanded(v)
			// The check of the whole would repeat the text, and a variable's may be a secret.
			if _, err := mail.ParseAddress(address); err != nil && address != "" && address != v.text() {
				v.fail("%s must be one mail address, which the environment does not make it", v.key)
			}
			if r.Restricted && email.SMTP != "" && address != "" && !slices.Contains(registered, address) {
				v.fail("%s has an address that the service has not registered: leave %[1]s out to use those that it has", v.key)
			}
			return address
		}
		email.From = cmp.Or(address(o.get("from"), email.From), email.From)
		if to := each(o.get("to").some(), func(v value) string { return address(v, email.To...) }); to != nil {
			email.To = to
		}
		if on := o.get("on").some(); on != nil {
			email.On = each(on, func(v value) job.Status { return choice(v, job.Success, job.Warning, job.Failed, job.Skipped) })
		}
		r.spelled.mail = spelling{smtp.text(), email.SMTP}
	})
	if r.count == before {
		v.check(email.Check())
	}
	return &email
}

func (r *reader) webhook(v value) (hook notify.Webhook) {
	before := r.count
	v.object("a webhook", func(o *object) {
		url := o.need("url")
		var settled bool
		if hook, settled = lookUp(r, url, r.Registry.Webhooks); !settled {
			hook.URL = r.expanded(url)
		}
		hook.Secret = cmp.Or(r.expanded(o.get("secret")), hook.Secret)
		r.spelled.webhooks = append(r.spelled.webhooks, spelling{url.text(), hook})
	})
	if r.count == before {
		v.check(hook.Check())
	}
	return hook
}
