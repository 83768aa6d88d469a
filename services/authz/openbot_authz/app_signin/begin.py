"""Finds the App's provider and a client for it, and saves a flow before anyone sees its link."""

from functools import partial

from yarl import URL

from openbot_authz.app_signin.context import Context
from openbot_authz.app_signin.flows import Flows
from openbot_authz.app_signin.problems import Problem
from openbot_authz.app_signin.records import Offer, Registration, Request, issuer_key
from openbot_authz.app_signin.sign_ins import SignIns, key_of
from openbot_authz.tables.app_signin import SignInRow
from openbot_protos.authz.v1 import app_authorizations_pb2 as pb
from openbot_protos.authz.v1.app_authorizations_pb2 import AuthorizationResult as Result
from openbot_runtime.database import Tx
from openbot_runtime.ledger import Done, Kind, Outcome, Run


class Begin:
    def __init__(self, context: Context, sign_ins: SignIns, flows: Flows) -> None:
        self._context = context
        self._ledger = context.node.ledger
        self._sign_ins = sign_ins
        self._flows = flows
        self.kind = self._ledger.register(Kind("authorization.begin", self._run))

    def add(self, tx: Tx, request: pb.BeginAuthorizationRequest) -> str:
        key = key_of(request.caller.user_id, request.connection_id)
        new = self._ledger.new(self.kind, request.caller, target=key)
        return self._ledger.add(tx, new, request.SerializeToString())

    async def _run(self, run: Run) -> Outcome:
        try:
            result = await self._begin(run, pb.BeginAuthorizationRequest.FromString(run.input))
        except Problem as problem:
            explained = self._context.explain(problem).SerializeToString()
            return problem.failing(self._ledger.saving_payload(run.id, "result", explained))
        return Done(result.SerializeToString())

    async def _begin(self, run: Run, command: pb.BeginAuthorizationRequest) -> Result:
        providers, target = await self._context.providers(), command.target
        row = await self._sign_ins.read(key_of(run.caller.user_id, command.connection_id))
        challenge = await providers.challenge(target, probe=True)
        offer = await providers.offer(target.url, challenge, self._sign_ins.known_offer(row, target.url))
        if offer is None and challenge is None:
            return Result(authorization_not_required=Result.AuthorizationNotRequired())
        if offer is None:
            offer = Offer(url=target.url, issuers=[str(URL(target.url).origin())])
        else:
            row = await run.write(partial(self._compare, command=command, offer=offer))
        if row.provider_changed:
            raise Problem("ProviderChanged")

        issuer = _chosen_issuer(offer, command.issuer)
        if issuer is None:
            return Result(issuer_selection_required=Result.IssuerSelectionRequired(issuers=offer.issuers))
        chosen, needed = list(command.scopes), list(challenge.scopes if challenge else ())
        if not chosen and challenge and challenge.insufficient_scope:
            grant = self._sign_ins.grant(row)
            chosen = [*(grant.scopes if grant and grant.party.issuer == issuer else offer.scopes), *needed]
        request = await providers.request(offer, issuer, chosen, needed, self._registration(row))
        return await run.write(partial(self._save, run=run, command=command, offer=offer, request=request))

    def _compare(self, tx: Tx, command: pb.BeginAuthorizationRequest, offer: Offer) -> SignInRow:
        row = self._sign_ins.lock(tx, key_of(command.caller.user_id, command.connection_id))
        if row.epoch != command.target.epoch:
            raise Problem("Superseded")
        self._sign_ins.compare_offer(tx, row, offer)
        return row

    def _registration(self, row: SignInRow) -> Registration | None:
        sealed = row.sealed_registration
        return Registration.open(self._context.node.sealer, sealed, row.key) if sealed else None

    def _save(
        self, tx: Tx, run: Run, command: pb.BeginAuthorizationRequest, offer: Offer, request: Request
    ) -> Result:
        row = self._compare(tx, command, offer)
        if row.provider_changed:
            raise Problem("ProviderChanged")
        # A provider that has forgotten a client tells only the browser. So a registration is used again
        # only after a callback has come back through it.
        row.sealed_registration = None
        flow = self._flows.add(tx, row.key, run.caller, request, command.return_to)
        started = Result.AuthorizationStarted(
            flow_id=flow.id, authorization_url=request.url, expires_at=flow.expires_at
        )
        return Result(authorization_started=started)


def _chosen_issuer(offer: Offer, named: str) -> str | None:
    if not named:
        return offer.issuers[0] if len(offer.issuers) == 1 else None
    for issuer in offer.issuers:
        if issuer_key(issuer) == issuer_key(named):
            return issuer
    raise Problem("IssuerNotListed")
