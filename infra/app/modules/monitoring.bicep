param name string
param location string
param tags object
param principalId string
param email string

var monitoringMetricsPublisher = '3913510d-42f4-4e42-8a64-420c390055eb'

var alerts = [
  {
    name: 'attention'
    description: 'Work has stopped for a person. docs/runbook.md has a section for each reason.'
    query: 'traces | where message startswith "action=attention "'
    operator: 'GreaterThan'
    threshold: 0
  }
  {
    name: 'sweeper'
    description: 'No sweep has finished for 15 minutes, so lost runs and notifications are not being picked up.'
    query: 'traces | where message startswith "action=swept " and message endswith " failing=0"'
    operator: 'LessThan'
    threshold: 1
  }
]

resource workspace 'Microsoft.OperationalInsights/workspaces@2022-10-01' = {
  name: name
  location: location
  tags: tags
  properties: { sku: { name: 'PerGB2018' }, retentionInDays: 30 }
}

resource insights 'Microsoft.Insights/components@2020-02-02' = {
  name: name
  location: location
  tags: tags
  kind: 'web'
  properties: { Application_Type: 'web', WorkspaceResourceId: workspace.id, DisableLocalAuth: true }
}

resource publishing 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(insights.id, principalId, monitoringMetricsPublisher)
  scope: insights
  properties: {
    principalId: principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', monitoringMetricsPublisher)
  }
}

resource operators 'Microsoft.Insights/actionGroups@2023-01-01' = {
  name: name
  location: 'global'
  tags: tags
  properties: {
    groupShortName: 'onceward'
    enabled: true
    emailReceivers: empty(email) ? [] : [{ name: 'operators', emailAddress: email, useCommonAlertSchema: true }]
  }
}

resource rules 'Microsoft.Insights/scheduledQueryRules@2022-06-15' = [
  for alert in alerts: {
    name: '${name}-${alert.name}'
    location: location
    tags: tags
    properties: {
      description: alert.description
      severity: 1
      enabled: true
      scopes: [insights.id]
      evaluationFrequency: 'PT5M'
      windowSize: 'PT15M'
      criteria: {
        allOf: [{ query: alert.query, timeAggregation: 'Count', operator: alert.operator, threshold: alert.threshold }]
      }
      actions: { actionGroups: [operators.id] }
    }
  }
]

// With local authentication off, this says where to send telemetry and grants nothing.
output address string = insights.properties.ConnectionString
