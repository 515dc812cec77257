// Onceward on Flex Consumption. `azd up` deploys this. See ../README.md.
targetScope = 'subscription'

@minLength(1)
@maxLength(40)
param environmentName string

param location string

@description('The exact issuer of access tokens. For Entra ID, that of v2.0 tokens.')
param oidcIssuer string

@description('The client id of the API\'s app registration.')
param oidcAudience string

@description('Where the Durable engine keeps its state. Work in flight survives a change.')
@allowed(['storage', 'scheduler'])
param backend string = 'storage'

@description('Further ONCEWARD_ settings that are not secret. docs/settings.md lists them.')
param settings object = {}

@description('Settings to read from the vault. ONCEWARD_NOTIFY_SECRET is the vault\'s onceward-notify-secret.')
param vaultSettings array = []

@description('The subscription in which tenants are onboarded. Empty grants no access to ARM.')
param tenantSubscriptionId string = ''

@description('Who is told of work that needs attention, and of a stalled sweeper.')
param alertEmail string = ''

@description('Who may set the vault\'s secrets.')
param deployerId string = ''

var tags = { 'azd-env-name': environmentName }
var name = 'onceward-${uniqueString(subscription().id, environmentName, location)}'

resource group 'Microsoft.Resources/resourceGroups@2022-09-01' = {
  name: 'rg-${environmentName}'
  location: location
  tags: tags
}

module foundation 'modules/foundation.bicep' = {
  name: 'foundation'
  scope: group
  params: { name: name, location: location, tags: tags, deployerId: deployerId }
}

module monitoring 'modules/monitoring.bicep' = {
  name: 'monitoring'
  scope: group
  params: { name: name, location: location, tags: tags, principalId: foundation.outputs.principalId, email: alertEmail }
}

module scheduler 'modules/scheduler.bicep' = if (backend == 'scheduler') {
  name: 'scheduler'
  scope: group
  params: { name: name, location: location, tags: tags, principalId: foundation.outputs.principalId }
}

module onboarding 'modules/onboarding-access.bicep' = if (!empty(tenantSubscriptionId)) {
  name: '${name}-onboarding'
  scope: subscription(empty(tenantSubscriptionId) ? subscription().subscriptionId : tenantSubscriptionId)
  params: { name: name, principalId: foundation.outputs.principalId }
}

var clientId = foundation.outputs.clientId

var coreSettings = {
  AzureWebJobsStorage__accountName: foundation.outputs.storageName
  AzureWebJobsStorage__credential: 'managedidentity'
  AzureWebJobsStorage__clientId: clientId
  APPLICATIONINSIGHTS_CONNECTION_STRING: monitoring.outputs.address
  APPLICATIONINSIGHTS_AUTHENTICATION_STRING: 'Authorization=AAD;ClientId=${clientId}'
  ONCEWARD_STORAGE_ACCOUNT: foundation.outputs.storageName
  ONCEWARD_IDENTITY_CLIENT_ID: clientId
  ONCEWARD_OIDC_ISSUER: oidcIssuer
  ONCEWARD_OIDC_AUDIENCE: oidcAudience
}

var backendSettings = backend == 'scheduler'
  ? {
      AzureFunctionsJobHost__extensions__durableTask__storageProvider__type: 'azureManaged'
      AzureFunctionsJobHost__extensions__durableTask__storageProvider__connectionStringName: 'DURABLE_TASK_SCHEDULER'
      DURABLE_TASK_SCHEDULER: 'Endpoint=${scheduler.outputs.endpoint};Authentication=ManagedIdentity;ClientID=${clientId}'
    }
  : {}

var references = toObject(
  vaultSettings,
  setting => setting,
  setting => '@Microsoft.KeyVault(VaultName=${name};SecretName=${toLower(replace(setting, '_', '-'))})'
)

module app 'modules/function-app.bicep' = {
  name: 'app'
  scope: group
  params: {
    name: name
    location: location
    tags: tags
    identityId: foundation.outputs.identityId
    packageUrl: foundation.outputs.packageUrl
    settings: union(
      empty(tenantSubscriptionId) ? {} : { ONCEWARD_TENANTS_SUBSCRIPTION_ID: tenantSubscriptionId },
      settings,
      references,
      coreSettings,
      backendSettings
    )
  }
}

output ONCEWARD_URL string = app.outputs.url
output AZURE_KEY_VAULT_NAME string = name
output AZURE_PRINCIPAL_OF_APP string = foundation.outputs.principalId
