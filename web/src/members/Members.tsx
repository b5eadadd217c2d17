import { useState } from "preact/hooks";
import { useMay } from "../api/rights";
import type { Session } from "../auth/session";
import { useLive } from "../ui/hooks";
import { Icon, IconButton } from "../ui/Icon";
import { Page, Pill, Stepwise, Table } from "../ui/parts";
import { Empty, Listed } from "../ui/states";
import { rbacUrl } from "./changes";
import { AddDialog, RemoveDialog, RoleDialog } from "./dialogs";
import { grantsOf, isUser, nameOf, type Grant, type RoleBinding } from "./grants";
import { RBAC, titleOf } from "./roles";

type Edit = { type: "add" } | { type: "role" | "remove"; grant: Grant };

export function Members({ workspace, session, title }: { workspace: string; session: Session; title: string }) {
  const listing = useLive<RoleBinding>(rbacUrl(workspace, "clusterrolebindings"));
  const grants = grantsOf(listing.items ?? []);
  const canEdit = useMay(workspace, { verb: "create", group: RBAC, resource: "clusterrolebindings" });
  const [edit, setEdit] = useState<Edit>();
  const common = { workspace, session, grants, onClose: () => setEdit(undefined) };
  const add = canEdit && (
    <button class="primary" onClick={() => setEdit({ type: "add" })}>
      <Icon name="add" /> Add a member
    </button>
  );
  return (
    <Page
      title={title}
      lead={`Who has which role in ${workspace}.${canEdit === false ? " Only an admin can change this." : ""}`}
      actions={add}
    >
      <Listed what="the members" listing={listing}>
        {() =>
          grants.length === 0 ? (
            <Empty icon="group" title="This workspace has no members yet" />
          ) : (
            <Stepwise items={grants} step={100}>
              {(shown) => (
                <Table label={title} columns={["Name", "Type", "Role"]} actions>
                  {shown.map((grant) => (
                    <Row
                      key={`${grant.binding.metadata.name}/${grant.subject.kind}/${nameOf(grant.subject)}`}
                      grant={grant}
                      session={session}
                      onEdit={canEdit ? setEdit : undefined}
                    />
                  ))}
                </Table>
              )}
            </Stepwise>
          )
        }
      </Listed>
      {edit?.type === "add" && <AddDialog {...common} />}
      {edit?.type === "role" && <RoleDialog {...common} grant={edit.grant} />}
      {edit?.type === "remove" && <RemoveDialog {...common} grant={edit.grant} />}
    </Page>
  );
}

function Row({ grant, session, onEdit }: { grant: Grant; session: Session; onEdit?: (edit: Edit) => void }) {
  const { subject, role, binding, isCreator } = grant;
  const name = nameOf(subject);
  return (
    <tr>
      <td class="breakable">
        {name} {subject.kind !== "Group" && isUser(subject, session) && <Pill>You</Pill>}
      </td>
      <td>{subject.kind === "ServiceAccount" ? "Service account" : subject.kind}</td>
      <td title={`ClusterRoleBinding ${binding.metadata.name}`}>{titleOf(role)}</td>
      <td class="actions">
        {isCreator && <span class="muted small creator">Creator, kept by kcp</span>}
        {!isCreator && onEdit && (
          <>
            <IconButton icon="edit" label={`Change the role of ${name}`} onClick={() => onEdit({ type: "role", grant })} />
            <IconButton icon="delete" label={`Remove ${name}`} onClick={() => onEdit({ type: "remove", grant })} />
          </>
        )}
      </td>
    </tr>
  );
}
