param name string
param location string
param tags object
param identityId string
param packageUrl string
param settings object

resource plan 'Microsoft.Web/serverfarms@2023-12-01' = {
  name: name
  location: location
  tags: tags
  kind: 'functionapp'
  sku: { name: 'FC1', tier: 'FlexConsumption' }
  properties: { reserved: true }
}

resource app 'Microsoft.Web/sites@2023-12-01' = {
  name: name
  location: location
  tags: union(tags, { 'azd-service-name': 'onceward' })
  kind: 'functionapp,linux'
  identity: { type: 'UserAssigned', userAssignedIdentities: { '${identityId}': {} } }
  properties: {
    serverFarmId: plan.id
    httpsOnly: true
    keyVaultReferenceIdentity: identityId
    siteConfig: {
      minTlsVersion: '1.2'
      appSettings: [for setting in items(settings): { name: setting.key, value: string(setting.value) }]
    }
    functionAppConfig: {
      runtime: { name: 'python', version: '3.15' }
      deployment: {
        storage: {
          type: 'blobContainer'
          value: packageUrl
          authentication: { type: 'UserAssignedIdentity', userAssignedIdentityResourceId: identityId }
        }
      }
      scaleAndConcurrency: {
        instanceMemoryMB: 2048
        maximumInstanceCount: 40
        // Python's default is one request at a time for each instance, and every route here is asynchronous.
        triggers: { http: { perInstanceConcurrency: 32 } }
        // Without it the queues are polled slowly from zero instances, which the sweeper would take for a backlog.
        alwaysReady: [{ name: 'durable', instanceCount: 1 }]
      }
    }
  }
}

output url string = 'https://${app.properties.defaultHostName}'
