package client

import (
	"context"
	"net/url"

	"mars/protocol"
)

// RunCampaign implements protocol.CampaignService.
func (c *Client) RunCampaign(ctx context.Context, req protocol.CampaignRequest) (protocol.Campaign, error) {
	return post[protocol.Campaign](ctx, c, "/campaigns", req)
}

// Campaigns implements protocol.CampaignService.
func (c *Client) Campaigns(ctx context.Context) ([]protocol.Campaign, error) {
	return get[[]protocol.Campaign](ctx, c, "/campaigns", nil)
}

// Campaign implements protocol.CampaignService.
func (c *Client) Campaign(ctx context.Context, name string) (protocol.Campaign, error) {
	return get[protocol.Campaign](ctx, c, item("campaigns", name), nil)
}

// CampaignDiff implements protocol.CampaignService.
func (c *Client) CampaignDiff(ctx context.Context, name, repo string) (protocol.CampaignDiff, error) {
	return get[protocol.CampaignDiff](ctx, c, item("campaigns", name)+"/diff", url.Values{"repo": {repo}})
}

// PublishCampaign implements protocol.CampaignService.
func (c *Client) PublishCampaign(ctx context.Context, name string) (protocol.Campaign, error) {
	return post[protocol.Campaign](ctx, c, item("campaigns", name)+"/publish", nil)
}

// CancelCampaign implements protocol.CampaignService.
func (c *Client) CancelCampaign(ctx context.Context, name string) (protocol.Campaign, error) {
	return post[protocol.Campaign](ctx, c, item("campaigns", name)+"/cancel", nil)
}
