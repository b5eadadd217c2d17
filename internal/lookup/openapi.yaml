openapi: 3.1.0
info:
  title: Souk lookup service
  version: v1
  description: Looks up the offerings that a tenant is shown, across kcp installations, and installs them as the end user.
  license: {name: Apache-2.0, identifier: Apache-2.0}
security:
  - token: []
paths:
  /openapi.json:
    get:
      operationId: describeAPI
      summary: This document.
      security: []
      responses:
        "200":
          description: An OpenAPI 3.1 document.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Error"}
  /auth/login:
    post:
      operationId: login
      summary: Trades a client's name and password for a token.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [username, password]
              additionalProperties: false
              properties:
                username: {type: string, description: A ClientConfig's name.}
                password: {type: string, format: password}
      responses:
        "200":
          description: A token that works on every replica.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Error"}
  /auth/logout:
    post:
      operationId: logout
      summary: Ends the token of this request.
      responses:
        "200":
          description: It has ended.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Error"}
  /auth/verify:
    get:
      operationId: verify
      summary: Says whose the token is.
      responses:
        "200":
          description: It is valid.
          content:
            application/json:
              schema:
                type: object
                required: [client, expires_at]
                properties:
                  client: {$ref: "#/components/schemas/Client"}
                  expires_at: {$ref: "#/components/schemas/Time"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/tenants/{tenant}/entries:
    get:
      operationId: listEntries
      summary: Lists what a tenant is shown, by cluster and name.
      parameters:
        - $ref: "#/components/parameters/Tenant"
        - name: search
          in: query
          description: Words that must all occur in an entry's names, text, tags or kinds, in any case.
          schema: {type: string, maxLength: 256}
        - name: cluster
          in: query
          description: Only this cluster's entries.
          schema: {type: string}
        - name: limit
          in: query
          description: A page also ends once it is over 8 MiB.
          schema: {type: integer, minimum: 1, maximum: 500, default: 100}
        - name: continue
          in: query
          description: That of the page before. It does not expire, and works on every replica.
          schema: {type: string}
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/EntryList"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/tenants/{tenant}/entry:
    get:
      operationId: getEntry
      summary: Gives one entry that a tenant is shown, with its examples.
      parameters:
        - $ref: "#/components/parameters/Tenant"
        - {name: cluster, in: query, required: true, schema: {type: string}}
        - {name: entry, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: The entry.
          content: {application/json: {schema: {$ref: "#/components/schemas/Entry"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/tenants/{tenant}/schema:
    get:
      operationId: getSchema
      summary: Gives the schema of one of an entry's kinds.
      parameters:
        - $ref: "#/components/parameters/Tenant"
        - {name: cluster, in: query, required: true, schema: {type: string}}
        - {name: entry, in: query, required: true, schema: {type: string}}
        - {name: resource, in: query, required: true, description: "RESOURCE.GROUP, from the entry's spec.kinds.", schema: {type: string}}
      responses:
        "200":
          description: An APIResourceSchema, which has the OpenAPI schema of each version.
          content: {application/json: {schema: {type: object, required: [kind, spec]}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/tenants/{tenant}/installation:
    get:
      operationId: getInstallation
      summary: Says whether an entry is installed in a workspace, and what its provider may do there and asks for.
      security:
        - {token: [], kcpToken: []}
      parameters:
        - $ref: "#/components/parameters/Tenant"
        - {name: cluster, in: query, required: true, schema: {type: string}}
        - {name: entry, in: query, required: true, schema: {type: string}}
        - {name: workspace, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: Its state, as read from kcp just now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Installation"}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: uninstall
      summary: Deletes an entry's binding as the end user, and with it every object of its kinds.
      description: It does not wait for kcp to finish. For an entry that is not installed, it changes nothing.
      security:
        - {token: [], kcpToken: []}
      parameters:
        - $ref: "#/components/parameters/Tenant"
        - {name: cluster, in: query, required: true, schema: {type: string}}
        - {name: entry, in: query, required: true, schema: {type: string}}
        - {name: workspace, in: query, required: true, schema: {type: string}}
        - name: deleteObjects
          in: query
          description: The number of objects that the user agrees to lose, or all. If there is another number, the answer is 409 WouldDeleteObjects, which has the counts.
          schema: {type: string, default: "0"}
      responses:
        "200":
          description: Its reason is Uninstalling until the binding is gone.
          content: {application/json: {schema: {$ref: "#/components/schemas/Installation"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/tenants/{tenant}/installations:
    get:
      operationId: listInstallations
      summary: Lists what a workspace has installed, by entry.
      description: That includes entries that the tenant is no longer shown. A binding whose export is gone or no longer offered has the entry apibinding/NAME.
      security:
        - {token: [], kcpToken: []}
      parameters:
        - $ref: "#/components/parameters/Tenant"
        - {name: cluster, in: query, required: true, schema: {type: string}}
        - {name: workspace, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: Their state, as read from kcp just now.
          content: {application/json: {schema: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Installation"}}}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: install
      summary: Binds an entry in one of the tenant's workspaces, as the end user.
      description: It does not wait for kcp to finish the binding. Repeating it accepts the listed claims that are open, and leaves all others as they are.
      security:
        - {token: [], kcpToken: []}
      parameters:
        - $ref: "#/components/parameters/Tenant"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/InstallRequest"}}}
      responses:
        "200":
          description: The workspace already had a binding.
          content: {application/json: {schema: {$ref: "#/components/schemas/Installation"}}}
        "201":
          description: The binding was created.
          content: {application/json: {schema: {$ref: "#/components/schemas/Installation"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/clusters:
    get:
      operationId: listClusters
      summary: Lists all clusters. It takes the role admin.
      responses:
        "200":
          description: By name.
          content:
            application/json:
              schema: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Cluster"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/tenants:
    get:
      operationId: listTenants
      summary: Lists all tenants. It takes the role admin.
      responses:
        "200":
          description: By name.
          content:
            application/json:
              schema: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Tenant"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/clients:
    get:
      operationId: listClients
      summary: Lists all clients. It takes the role admin.
      responses:
        "200":
          description: By name.
          content:
            application/json:
              schema: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Client"}}}}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: From POST /auth/login.}
    kcpToken: {type: apiKey, in: header, name: X-Kcp-Token, description: The end user's own bearer token for that cluster's kcp.}
  parameters:
    Tenant: {name: tenant, in: path, required: true, description: A TenantConfig's name., schema: {type: string}}
  responses:
    Error:
      description: |
        | Code | Reasons |
        |---|---|
        | 400 | BadRequest |
        | 401 | BadLogin, BadToken, BadKcpToken |
        | 403 | WrongRole, WrongTenant, WrongWorkspace, RefusedByKcp |
        | 404 | NotFound, NoSuchTenant, NoSuchEntry, NoSuchSchema, NoSuchWorkspace |
        | 405 | MethodNotAllowed |
        | 409 | ClaimsDiffer, Obstacle, WouldDeleteObjects |
        | 413 | TooLarge; a request may have 64 KiB |
        | 429 | TooManyFailures, with Retry-After |
        | 503 | Starting, ClusterStale, Unavailable; each with Retry-After |
      content:
        application/json:
          schema:
            type: object
            required: [code, reason, message]
            properties:
              code: {type: integer, description: The HTTP status.}
              reason: {type: string, description: "The cause, for programs."}
              message: {type: string, description: "The cause and the fix, for people."}
              objects:
                description: With WouldDeleteObjects, what would be deleted. There is no count for a resource that the user cannot list.
                type: array
                items: {type: object, required: [resource], properties: {resource: {type: string}, count: {type: integer}}}
  schemas:
    Time: {type: integer, format: int64, description: "Seconds since 1970, in UTC."}
    Token:
      type: object
      required: [access_token, token_type, expires_at]
      properties:
        access_token: {type: string}
        token_type: {const: Bearer}
        expires_at: {$ref: "#/components/schemas/Time"}
    Stale: {type: boolean, description: "The cluster cannot be reached, so its entries are those last seen, or are missing."}
    EntryList:
      type: object
      required: [items, total, clusters]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Entry"}}
        total: {type: integer, description: The entries on all pages.}
        continue: {type: string, description: It is absent on the last page.}
        clusters:
          description: All that were looked in.
          type: array
          items:
            type: object
            required: [name, stale]
            properties:
              name: {type: string}
              stale: {$ref: "#/components/schemas/Stale"}
    Entry:
      type: object
      required: [cluster, name, stale, spec, claims, dependencies]
      properties:
        cluster: {type: string}
        name: {type: string, description: It is unique in its cluster.}
        stale: {$ref: "#/components/schemas/Stale"}
        claims: {type: array, items: {$ref: "#/components/schemas/ClaimStatus"}, description: What installing would allow. Show this to the user.}
        dependencies:
          description: The APIs to install first.
          type: array
          items:
            type: object
            properties:
              entryName: {type: string, description: It is absent if the tenant is shown no entry with that API.}
              claim: {type: object, description: The claim on one of that API's kinds. It is absent for a declared dependency.}
              optional: {type: boolean}
        successor: {type: string, description: "The entry that the provider recommends instead, if the tenant is shown it."}
        examples:
          description: Only getEntry has them.
          type: array
          items: {type: object, required: [object], properties: {title: {type: string}, object: {type: object}}}
        spec:
          description: That of a MarketplaceEntry, without apiBindingName. All of a provider's text and URLs are unchecked.
          type: object
          required: [providerMetadata, apiExport]
          properties:
            displayName: {type: string}
            description: {type: string}
            tags: {type: array, items: {type: string}}
            lifecycle: {type: string, description: Available or Deprecated.}
            version: {type: string}
            releaseNotes: {type: string}
            deprecationMessage: {type: string}
            kinds: {type: array, items: {type: object}}
            providerMetadata: {type: object}
            apiExport:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    permissionClaims: {type: array, items: {$ref: "#/components/schemas/Claim"}}
    Claim:
      description: |
        A claim as the provider wrote it, which can seem narrower than it is. In a request, group and resource are enough.
        Any further field must be as the entry has it now, so send the whole claim whose ClaimStatus the user was shown.
      type: object
      required: [resource]
      properties:
        group: {type: string}
        resource: {type: string}
        identityHash: {type: string}
        verbs: {type: array, items: {type: string}}
        defaultSelector: {type: object}
        all: {type: boolean}
        resourceSelector: {type: array, items: {type: object}}
    ClaimStatus:
      description: A claim as kcp enforces it.
      type: object
      required: [resource]
      properties:
        group: {type: string}
        resource: {type: string}
        identityHash: {type: string}
        reason: {type: string, description: The provider's own word on why it needs the access.}
        optional: {type: boolean, description: The provider says that its service works without the claim.}
        withheld: {type: boolean, description: "The workspace has rejected the claim, or narrowed it."}
        requested: {$ref: "#/components/schemas/Access", description: It is absent if the provider no longer asks.}
        granted: {$ref: "#/components/schemas/Access", description: It is absent unless the workspace has accepted the claim.}
        effectiveVerbs: {type: array, items: {type: string}, description: The granted verbs that kcp allows at present.}
        open: {type: boolean, description: The entry is installed and the request goes beyond the grant.}
        applied: {type: boolean, description: kcp has shown the granted objects to the provider.}
        message: {type: string, description: "How the request and the grant differ, or why the claim has no effect."}
    Access:
      type: object
      required: [verbs]
      properties:
        verbs: {type: array, items: {type: string}}
        selector: {type: object, description: "A label selector. Without it, the access is to all objects."}
    InstallRequest:
      type: object
      required: [cluster, entry, workspace, acceptedClaims]
      additionalProperties: false
      properties:
        cluster: {type: string}
        entry: {type: string, description: An entry's name.}
        workspace: {type: string, description: "A confirmed path in that cluster, which the tenant's spec.workspaces matches."}
        acceptedClaims: {type: array, items: {$ref: "#/components/schemas/Claim"}, description: "The binding accepts these and no others. To widen a claim that it has accepted, send that as the entry has it, with its verbs and selector."}
    Installation:
      type: object
      required: [cluster, entry, workspace, displayName, apiBindingName, phase, claims, unacceptedClaims, neededBy]
      properties:
        cluster: {type: string}
        entry: {type: string}
        workspace: {type: string}
        displayName: {type: string}
        apiBindingName: {type: string, description: It is empty if the entry is not installed.}
        phase: {type: string, description: "Available, Installing, Installed or Blocked."}
        reason: {type: string, description: "As on a MarketplaceEntry, such as ClaimNotApplied."}
        message: {type: string}
        claims: {type: array, items: {$ref: "#/components/schemas/ClaimStatus"}}
        unacceptedClaims: {type: array, items: {$ref: "#/components/schemas/Claim"}, description: The provider may not work without these.}
        neededBy: {type: array, items: {type: string}, description: The installed entries that depend on this one.}
    Cluster:
      type: object
      required: [name, stale, local, labels, entryCount, reason, message]
      properties:
        name: {type: string}
        stale: {$ref: "#/components/schemas/Stale"}
        local: {type: boolean}
        labels: {type: object, additionalProperties: {type: string}}
        entryCount: {type: integer}
        reason: {type: string, description: "Reachable, Connecting, Unreachable or CredentialsUnusable."}
        message: {type: string}
    Tenant:
      type: object
      required: [name, spec, clusters]
      properties:
        name: {type: string}
        spec: {type: object, description: The TenantConfig's.}
        clusters: {type: array, items: {type: string}, description: Those that it matches.}
        problem: {type: string, description: "Why it cannot be understood, and so shows nothing."}
    Client:
      type: object
      required: [name, roles, tenants]
      properties:
        name: {type: string}
        roles: {type: array, items: {type: string}}
        tenants: {type: array, items: {type: string}}
        user: {type: string}
        problem: {type: string, description: Why it cannot log in.}
