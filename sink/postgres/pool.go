package postgres

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	idleFor = 5 * time.Second
	// leastConns lets pushed rows and the history through while several jobs run or wait.
	leastConns = 16
	// connectTimeout stands in for pgx's default, which is to wait for ever.
	connectTimeout = 30 * time.Second
)

// An idlePool is a pool that is there only while it is in use.
type idlePool struct {
	config *pgxpool.Config

	mu    sync.Mutex
	pool  *pgxpool.Pool
	users int
	timer *time.Timer
}

func (p *idlePool) acquire(ctx context.Context) (*session, error) {
	pool, err := p.enter()
	if err != nil {
		return nil, err
	}
	s, err := acquire(ctx, pool)
	if err != nil {
		p.leave()
		return nil, err
	}
	release := s.release
	s.release = func() {
		release()
		p.leave()
	}
	return s, nil
}

func (p *idlePool) enter() (_ *pgxpool.Pool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pool == nil {
		config := p.config.Copy()
		if !strings.Contains(config.ConnString(), "pool_max_conns") {
			config.MaxConns = max(config.MaxConns, leastConns)
		}
		if config.ConnConfig.ConnectTimeout == 0 {
			config.ConnConfig.ConnectTimeout = connectTimeout
		}
		if p.pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
			return nil, fmt.Errorf("postgres: %w", err)
		}
	}
	p.users++
	return p.pool, nil
}

func (p *idlePool) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.users--
	if p.timer == nil {
		p.timer = time.AfterFunc(idleFor, p.expire)
	} else {
		p.timer.Reset(idleFor)
	}
}

func (p *idlePool) expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.users == 0 && p.pool != nil {
		p.pool.Close()
		p.pool = nil
	}
}
